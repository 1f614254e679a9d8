#include "capture/loaded_functions.h"

#include "binary/elf_functions.h"
#include "capture/space.h"
#include "os/access.h"
#include "os/proc.h"

#include <errno.h>
#include <unistd.h>

struct lister {
    struct sw_functions *functions;
    struct sw_files files;
    struct sw_batch batch;
    struct sw_space space;
    struct sw_map listed; /* by a hash of the file and its bias */
    int root_fd;
};

/* Opens the very file or image that a recording would name the region's frames from. */
static bool open_as_recorder(struct lister *lister, struct sw_region *region,
                             struct sw_elf_file *file)
{
    if (!sw_space_module(&lister->space, region))
        return false;
    SW_VECTOR_EACH (event, &lister->batch.events)
        if (event->kind == SW_EVENT_FILE && event->id == region->file->id)
            return sw_elf_open_view(file, &event->file.view, NULL);
    return false;
}

/* For a program of another architecture, such as one of 32 bits. Another file may have taken its
 * name, so the start of its code is compared. */
static bool open_foreign(struct lister *lister, struct sw_region *region, struct sw_elf_file *file)
{
    const struct sw_mapping *mapping = region->mapping;
    SW_AUTO_FD int fd = sw_mapping_open(lister->space.memory.pid, mapping);
    if (fd < 0 || !sw_elf_open_any(file, fd, NULL))
        return false;
    uint8_t loaded[4096];
    size_t left = file->view.size - SW_MIN(mapping->file_offset, file->view.size);
    size_t size = SW_MIN(left, sizeof loaded);
    return size && sw_elf_bias(file, mapping->start, mapping->file_offset, &region->module.bias) &&
           sw_read(&lister->space.memory.reader, mapping->start, loaded, size) &&
           memcmp(loaded, file->view.data + mapping->file_offset, size) == 0;
}

static bool is_first_time(struct lister *lister, const struct sw_region *region)
{
    const uint64_t identity[] = {region->mapping->device, region->mapping->inode,
                                 region->module.bias};
    uint64_t key = sw_hash_bytes(identity, sizeof identity);
    bool is_new = !sw_map_get(&lister->listed, key);
    sw_map_put(&lister->listed, key, true);
    return is_new;
}

static void list_region(struct lister *lister, struct sw_region *region)
{
    const char *path = region->mapping->path;
    struct sw_elf_file file = {0};
    struct sw_error cause = {.message = "not an ELF file that can be read"};
    bool is_open = open_as_recorder(lister, region, &file) ||
                   (region->mapping->inode && open_foreign(lister, region, &file));
    if ((is_open || region->mapping->inode) && is_first_time(lister, region)) {
        sw_functions_begin_object(lister->functions, path, region->module.bias);
        if (!is_open || !sw_elf_functions(lister->functions, &file, path, lister->root_fd, &cause))
            sw_functions_remark(lister->functions, "the code of %s is left out: %s", path,
                                cause.message);
    }
    sw_elf_close(&file);
}

static void free_lister(struct lister *lister)
{
    sw_batch_free(&lister->batch);
    sw_space_close(&lister->space);
    sw_files_free(&lister->files);
    sw_map_free(&lister->listed);
    sw_auto_close(&lister->root_fd);
}

bool sw_functions_of_process(struct sw_functions *functions, pid_t pid, struct sw_error *error)
{
    if (pid != getpid() && !sw_access_can_read(pid, error))
        return false;
    pid_t thread = sw_proc_living_thread(pid);
    struct lister lister = {functions, .root_fd = sw_proc_open(thread, "root")};
    lister.space = (struct sw_space){
        .memory = sw_memory_of_process(thread), .files = &lister.files, .batch = &lister.batch};
    sw_space_reload(&lister.space);
    bool has_code = lister.space.regions.count;
    SW_VECTOR_EACH (region, &lister.space.regions)
        list_region(&lister, region);
    free_lister(&lister);
    return has_code || sw_fail_with(error, ESRCH, "process %d has no code loaded", pid);
}
