#include "binary/core_binaries.h"

#include "base/path.h"
#include "binary/elf_file.h"
#include "os/untrusted_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMPARED_LIMIT = 2048
};

enum likeness {
    SAME,
    DIFFERENT,
    UNTOLD, /* the core lacks those bytes */
};

/* One of the core's paths. */
struct binary {
    const struct sw_core_area *head; /* the mapping of its first page */
    const char *path;
    dev_t device;
    uint64_t inode;
    bool has_changed;
};

struct search {
    struct sw_core_binaries *result;
    struct sw_core *core;
    struct sw_memory memory;
    const struct sw_core_hints *hints;
    /* If the program has moved from one folder to another, its libraries may have too. */
    char *old_home, *new_home;
};

static const char *keep(struct search *search, const char *path, size_t length)
{
    struct sw_strings *paths = &search->result->paths;
    return sw_strings_get(paths, sw_strings_add_length(paths, path, length));
}

static enum likeness compare(struct search *search, uint64_t address, const void *bytes,
                             size_t size)
{
    uint8_t stored[COMPARED_LIMIT];
    size = SW_MIN(size, sizeof stored);
    if (!size || !sw_read(&search->memory.reader, address, stored, size))
        return UNTOLD;
    return memcmp(stored, bytes, size) == 0 ? SAME : DIFFERENT;
}

static bool is_same_file(struct search *search, const struct binary *binary, int fd)
{
    struct sw_elf_file file;
    if (!sw_elf_open(&file, fd, NULL))
        return false;
    const GElf_Phdr *first = sw_elf_segment(&file, PT_LOAD);
    uint64_t address = 0;
    struct sw_bytes id = sw_elf_build_id(&file, &address);
    uint64_t start = binary->head->start;
    enum likeness likeness = DIFFERENT;
    if (first)
        likeness = compare(search, start - first->p_vaddr + address, id.data, id.size);
    if (likeness == UNTOLD)
        likeness =
            compare(search, start + file.header.e_phoff, file.view.data + file.header.e_phoff,
                    file.segments.count * sizeof(ElfW(Phdr)));
    sw_elf_close(&file);
    return likeness != DIFFERENT;
}

static bool try_path(struct search *search, struct binary *binary, const char *path)
{
    SW_AUTO_FD int fd = sw_untrusted_open(-1, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    binary->has_changed = true;
    if (!is_same_file(search, binary, fd))
        return false;
    *binary = (struct binary){binary->head, keep(search, path, strlen(path)), status.st_dev,
                              status.st_ino, false};
    search->core->files.items[binary->head->path] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return true;
}

static bool try_in(struct search *search, struct binary *binary, const char *folder, size_t length,
                   const char *name)
{
    SW_AUTO_FREE char *path =
        sw_format_text("%.*s/%s", length ? (int)length : 1, length ? folder : ".", name);
    return try_path(search, binary, path);
}

static bool find(struct search *search, struct binary *binary)
{
    const char *path = binary->path;
    /* A folder may be a copy of the other machine's root, or hold the files side by side. */
    for (const char *folder = search->hints->folders; folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (try_in(search, binary, folder, length, path) ||
            try_in(search, binary, folder, length, basename(path)))
            return true;
        folder += length + (folder[length] == ':');
    }
    size_t moved = search->old_home ? strlen(search->old_home) : 0;
    const char *core_path = search->hints->core_path;
    return try_path(search, binary, path) ||
           (search->old_home && strncmp(path, search->old_home, moved) == 0 &&
            try_in(search, binary, search->new_home, strlen(search->new_home), path + moved)) ||
           try_in(search, binary, core_path, sw_path_folder_length(core_path), basename(path));
}

/* The folder above a program's own, as /usr is for /usr/bin/python. */
static char *home_of(const char *program)
{
    char *home = sw_copy_text(program);
    home[SW_MAX(sw_path_folder_length(home) - 1, 0)] = '\0';
    home[sw_path_folder_length(home)] = '\0';
    return home;
}

static bool take_executable(struct search *search, struct binary *binaries, struct sw_error *error)
{
    const char *given = search->hints->executable;
    const struct sw_core_area *area = sw_core_area(search->core, search->core->entry);
    struct binary *program = &binaries[area ? area->path : 0];
    SW_AUTO_FREE char *real = realpath(given, NULL);
    if (!real || access(real, R_OK) < 0)
        return sw_fail_errno(error, "cannot open %s", given);
    if (!program->head)
        return sw_fail(error, "%s does not say where its program was", search->hints->core_path);
    search->old_home = home_of(program->path);
    search->new_home = home_of(real);
    return try_path(search, program, real) ||
           sw_fail(error, "%s is not the same build as %s, which left this core", given,
                   program->path);
}

/* Lists the paths that may be binaries: not fonts, databases and the like. */
static void list_binaries(struct search *search, struct binary *binaries)
{
    SW_VECTOR_EACH (area, &search->core->areas) {
        if (!area->path || area->file_offset || binaries[area->path].head)
            continue;
        const char *path = sw_strings_get(&search->core->paths, area->path);
        enum likeness likeness = compare(search, area->start, ELFMAG, SELFMAG);
        const struct sw_core_area *next = area + 1;
        bool has_parts = next < search->core->areas.items + search->core->areas.count &&
                         next->path == area->path && next->file_offset;
        if (likeness == DIFFERENT || (likeness == UNTOLD && !has_parts))
            continue;
        size_t length = sw_path_undeleted_length(path);
        /* No file that is tried for it later has this number. */
        binaries[area->path] =
            (struct binary){area, keep(search, path, length), .inode = UINT64_MAX - area->path};
    }
}

static void fill_maps(const struct sw_core *core, const struct binary *binaries,
                      struct sw_maps *maps)
{
    SW_VECTOR_EACH (area, &core->areas) {
        const struct binary *binary = &binaries[area->path];
        const char *other = area->start == core->vdso ? "[vdso]" : "";
        /* Where the core has no flags, the binary's own segments will tell. */
        bool may_be_code = area->flags & PF_X || (!area->flags && !area->offset && binary->head);
        SW_VECTOR_PUSH(&maps->mappings,
                       {area->start, area->end, area->file_offset, binary->inode, binary->device,
                        may_be_code, binary->head ? binary->path : other});
    }
}

bool sw_core_binaries_find(struct sw_core_binaries *binaries, struct sw_core *core,
                           const struct sw_core_hints *hints, struct sw_maps *maps,
                           struct sw_error *error)
{
    struct search search = {binaries, core, sw_core_memory(core), hints, NULL, NULL};
    SW_AUTO_FREE struct binary *all = sw_alloc(core->files.count, sizeof *all);
    list_binaries(&search, all);
    bool is_right = !hints->executable || take_executable(&search, all, error);
    for (size_t i = 1; is_right && i < core->files.count; i++)
        if (all[i].head && core->files.items[i] < 0 && !find(&search, &all[i]))
            SW_VECTOR_PUSH(&binaries->lost, {all[i].path, all[i].has_changed});
    if (is_right)
        fill_maps(core, all, maps);
    free(search.old_home);
    free(search.new_home);
    return is_right;
}

void sw_core_binaries_free(struct sw_core_binaries *binaries)
{
    SW_VECTOR_FREE(&binaries->lost);
    sw_strings_free(&binaries->paths);
}
