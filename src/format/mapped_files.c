#include "format/mapped_files.h"

#include "binary/unwind_table.h"
#include "os/untrusted_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FILE_LIMIT = 4096,
};

struct sw_mapped_file {
    char *path;             /* where it was found, or else where it was */
    struct sw_names *names; /* NULL if it is missing */
    struct sw_elf_file elf;
    struct sw_unwind_table table;
    size_t checked, refuted; /* return addresses */
};

static struct sw_mapped_file *add_file(struct sw_mapped_files *files, const char *path)
{
    struct sw_mapped_file *file = SW_NEW(struct sw_mapped_file);
    file->path = sw_copy_text(path);
    SW_VECTOR_PUSH(&files->files, file);
    return file;
}

static struct sw_mapped_file *open_file(struct sw_mapped_files *files, const char *path)
{
    SW_AUTO_FD int fd = sw_untrusted_open(-1, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size < (off_t)sizeof(Elf32_Ehdr))
        return NULL;
    uint64_t identity = sw_hash_word(status.st_dev) ^ status.st_ino;
    struct sw_mapped_file *file = sw_map_get_pointer(&files->by_identity, identity);
    struct sw_elf_file elf;
    if (file || files->by_identity.count >= OPEN_FILE_LIMIT || !sw_elf_open(&elf, fd, NULL))
        return file;
    file = add_file(files, path);
    file->elf = elf;
    file->table.file = &file->elf;
    file->names = sw_names_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, -1);
    sw_map_put(&files->by_identity, identity, (uintptr_t)file);
    return file;
}

/* NULL for memory that no file is behind. */
static struct sw_mapped_file *file_of(struct sw_mapped_files *files,
                                      const struct sw_map_range *range)
{
    const char *path = range ? sw_strings_get(&files->map->paths, range->path) : "";
    if (!*path || *path == '[')
        return NULL;
    struct sw_mapped_file *file = sw_map_get_pointer(&files->by_path, range->path);
    if (file)
        return file;
    if (files->profile_path) {
        int folder_length = (int)(basename(files->profile_path) - files->profile_path);
        SW_AUTO_FREE char *beside =
            sw_format_text("%.*s%s", folder_length, files->profile_path, basename(path));
        file = open_file(files, beside);
    }
    if (!file && !(file = open_file(files, path)))
        file = add_file(files, path);
    sw_map_put(&files->by_path, range->path, (uintptr_t)file);
    return file;
}

/* From the process's address to the file's own. Fails if the file has no code there. */
static bool translate(const struct sw_mapped_file *file, const struct sw_map_range *range,
                      uint64_t *address)
{
    uint64_t offset = *address - range->start + range->file_offset;
    SW_VECTOR_EACH (segment, &file->elf.segments) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static bool could_return_to(struct sw_mapped_file *file, uint64_t address)
{
    if (file->elf.header.e_machine != SW_ELF_MACHINE)
        return true;
    struct sw_bytes code = sw_elf_bytes_from(&file->elf, address - SW_CALL_SIZE_LIMIT);
    uint64_t target;
    if (code.size < SW_CALL_SIZE_LIMIT)
        return true;
    code.size = SW_CALL_SIZE_LIMIT;
    return sw_machine_last_call(code, address, &target) != SW_CALL_NONE ||
           sw_unwind_table_at(&file->table, address - 1)->row.is_signal_frame;
}

void sw_mapped_files_check(struct sw_mapped_files *files, uint64_t return_address)
{
    uint64_t address = return_address - 1;
    const struct sw_map_range *range = sw_memory_map_find(files->map, address);
    struct sw_mapped_file *file = file_of(files, range);
    if (!file || !file->names)
        return;
    file->checked++;
    file->refuted += !translate(file, range, &address) || !could_return_to(file, address + 1);
}

/* A sampler's unwinder errs now and then, and a signal's handler returns to any instruction. */
static bool has_changed(const struct sw_mapped_file *file)
{
    return file->refuted * 2 > file->checked;
}

/* A program that was built again still has most of its functions near where they were. Another
 * release of a system's library has none. */
static bool is_usable(const struct sw_mapped_file *file)
{
    bool is_of_system = strncmp(file->path, "/usr/", 5) == 0 || strncmp(file->path, "/lib", 4) == 0;
    return file->names && !(is_of_system && has_changed(file));
}

static struct sw_frame frame_of(struct sw_strings *strings, const struct sw_name *name)
{
    return (struct sw_frame){
        .name = sw_strings_add(strings, name->function),
        .file = sw_strings_add(strings, name->file),
        .line = name->line,
        .first_line = name->first_line,
        .kind = SW_FRAME_NATIVE,
    };
}

size_t sw_mapped_files_name(struct sw_mapped_files *files, struct sw_profile *profile,
                            uint64_t address, bool is_return_address, bool *is_named,
                            struct sw_frame frames[SW_INLINE_DEPTH_LIMIT])
{
    uint64_t instruction = address - is_return_address;
    const struct sw_map_range *range = sw_memory_map_find(files->map, instruction);
    struct sw_mapped_file *file = file_of(files, range);
    bool is_known = file && is_usable(file) && translate(file, range, &instruction);
    struct sw_name names[SW_INLINE_DEPTH_LIMIT];
    size_t count = is_known ? sw_names_at(file->names, instruction, names) : 0;
    *is_named = count;

    char number[24];
    if (!count) {
        /* By its function's start, so that the samples of a stripped function add up. */
        if (is_known && file->elf.header.e_machine == SW_ELF_MACHINE) {
            const struct sw_unwind_entry *entry = sw_unwind_table_at(&file->table, instruction);
            address = entry->is_described ? entry->function.start : instruction;
        }
        snprintf(number, sizeof number, "0x%" PRIx64, address);
        names[count++] = (struct sw_name){.function = number};
    }
    const char *path = range ? sw_strings_get(&files->map->paths, range->path) : "";
    for (size_t i = 0; i < count; i++) {
        frames[i] = frame_of(&profile->strings, &names[i]);
        frames[i].library = sw_strings_add(&profile->strings, basename(path));
        frames[i].flags = i ? SW_FRAME_INLINED : 0;
    }
    return count;
}

void sw_mapped_files_warn(const struct sw_mapped_files *files, bool of_missing,
                          struct sw_error *warning)
{
    const struct sw_mapped_file *first = NULL;
    size_t count = 0;
    SW_VECTOR_EACH (item, &files->files) {
        if (has_changed(*item) && is_usable(*item)) {
            sw_fail(warning, "%.400s has changed since it was profiled, so its names may be wrong",
                    (*item)->path);
            return;
        }
        if (!is_usable(*item) && !count++)
            first = *item;
    }
    if (!first || !of_missing)
        return;
    char others[48] = "";
    if (count > 1)
        snprintf(others, sizeof others, " and %zu more", count - 1);
    SW_AUTO_FREE char *cause =
        first->names ? sw_copy_text("another build")
                     : sw_format_text("not found, or not %d-bit ELF", 8 * SW_WORD_SIZE);
    sw_fail(warning,
            "addresses stand for the names in %.400s (%s)%s; put a copy of what was profiled "
            "beside the profile",
            first->path, cause, others);
}

void sw_mapped_files_free(struct sw_mapped_files *files)
{
    SW_VECTOR_EACH (item, &files->files) {
        struct sw_mapped_file *file = *item;
        if (file->names) {
            sw_names_close(file->names);
            sw_unwind_table_free(&file->table);
            sw_elf_close(&file->elf);
        }
        free(file->path);
        free(file);
    }
    SW_VECTOR_FREE(&files->files);
    sw_map_free(&files->by_path);
    sw_map_free(&files->by_identity);
}
