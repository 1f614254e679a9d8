#include "capture/files.h"

#include "binary/loaded_image.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

enum {
    IMAGE_LIMIT = 256 * 1024 * 1024
};

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, basename(path), 0) == 0;
}

/* GCC exports nothing of a runtime that it links statically, and the program may be stripped. Such
 * a runtime starts from .preinit_array, which few other programs have. */
static bool holds_leak_sanitizer(struct sw_binary *binary)
{
    static const char name[] = "LeakSanitizer";
    struct sw_address_range range;
    if (sw_binary_export(binary, "__lsan_do_leak_check", &range))
        return true;
    if (!sw_binary_section(binary, ".preinit_array", &range) ||
        !sw_binary_section(binary, ".rodata", &range))
        return false;
    const uint8_t *bytes = sw_binary_bytes(binary, range.start, range.end - range.start);
    return bytes && memmem(bytes, range.end - range.start, name, strlen(name));
}

static struct sw_file describe(struct sw_binary *binary, const char *path)
{
    struct sw_file file = {
        .binary = binary,
        .starts_threads = is_named(path, "libc[.-]*") || is_named(path, "libpthread[.-]*") ||
                          is_named(path, "ld-*.so*"),
        .is_launcher = !is_named(path, "*.so*") && (sw_binary_imports(binary, "Py_Main") ||
                                                    sw_binary_imports(binary, "Py_BytesMain")),
        .checks_leaks = holds_leak_sanitizer(binary),
    };
    struct sw_address_range range = sw_binary_fingerprint(binary);
    size_t size = SW_MIN(range.end - range.start, SW_FINGERPRINT_LIMIT);
    const uint8_t *bytes = sw_binary_bytes(binary, range.start, size);
    if (bytes) {
        file.fingerprint_address = range.start;
        file.fingerprint_size = size;
        memcpy(file.fingerprint, bytes, size);
    }
    return file;
}

static bool is_loaded_at(const struct sw_file *file, struct sw_memory *memory,
                         const struct sw_mapping *mapping, uint64_t *bias)
{
    uint8_t loaded[SW_FINGERPRINT_LIMIT];
    return sw_binary_bias(file->binary, mapping->start, mapping->file_offset, bias) &&
           sw_read(&memory->reader, *bias + file->fingerprint_address, loaded,
                   file->fingerprint_size) &&
           memcmp(loaded, file->fingerprint, file->fingerprint_size) == 0;
}

static bool is_part(const struct sw_mapping *part, const struct sw_mapping *mapping)
{
    return part == mapping ||
           (mapping->inode && part->inode == mapping->inode && part->device == mapping->device);
}

/* Puts a file together from the parts of it that are mapped: for the vDSO, and for a file that was
 * deleted or replaced, which only root may open. */
static void *read_image(struct sw_memory *memory, const struct sw_maps *maps,
                        const struct sw_mapping *mapping, size_t *size)
{
    *size = 0;
    SW_VECTOR_EACH (part, &maps->mappings) {
        if (!is_part(part, mapping))
            continue;
        /* A core file can claim any numbers, so their sum may wrap round. */
        uint64_t length = part->end - part->start;
        if (length > IMAGE_LIMIT || part->file_offset > IMAGE_LIMIT - length)
            return NULL;
        *size = SW_MAX(*size, part->file_offset + length);
    }
    uint8_t *image = sw_alloc(*size, 1);
    /* Backward, since a page that is mapped twice is untouched in its first mapping. */
    uint64_t start = 0;
    for (size_t i = maps->mappings.count; i-- > 0;) {
        const struct sw_mapping *part = &maps->mappings.items[i];
        if (!is_part(part, mapping))
            continue;
        sw_read(&memory->reader, part->start, image + part->file_offset, part->end - part->start);
        start = part->start;
    }
    if (mapping->inode)
        sw_loaded_image_restore(image, *size, start);
    return image;
}

/* Takes `binary` over, which may be NULL. */
static struct sw_file *add_if_loaded(struct sw_files *files, struct sw_binary *binary,
                                     struct sw_memory *memory, const struct sw_mapping *mapping,
                                     uint64_t *bias)
{
    if (!binary)
        return NULL;
    struct sw_file candidate = describe(binary, mapping->path);
    if (!is_loaded_at(&candidate, memory, mapping, bias)) {
        sw_binary_close(binary);
        return NULL;
    }
    sw_binary_trim(binary);
    struct sw_file *file = SW_NEW(struct sw_file);
    *file = candidate;
    file->id = files->all.count;
    file->path = sw_copy_text(mapping->path);
    SW_VECTOR_PUSH(&files->all, file);
    return file;
}

struct sw_file *sw_files_open(struct sw_files *files, struct sw_memory *memory,
                              const struct sw_maps *maps, const struct sw_mapping *mapping,
                              uint64_t *bias, struct sw_batch *batch)
{
    if (!mapping->inode && strcmp(mapping->path, "[vdso]") != 0)
        return NULL;
    uint64_t identity = sw_hash_word(mapping->device) ^ mapping->inode;
    struct sw_file *file = sw_map_get_pointer(&files->by_identity, identity);
    if (file && is_loaded_at(file, memory, mapping, bias))
        return file;

    SW_AUTO_FD int fd = mapping->inode ? sw_mapping_open(memory->pid, mapping) : -1;
    file = add_if_loaded(files, fd < 0 ? NULL : sw_binary_open(fd, NULL), memory, mapping, bias);
    struct sw_event event = {SW_EVENT_FILE, .file = {.pid = memory->pid, .is_image = !file}};
    if (file) {
        sw_file_view_of_file(&event.file.view, fd, NULL);
    } else {
        size_t size;
        SW_AUTO_FREE void *image = read_image(memory, maps, mapping, &size);
        struct sw_binary *binary = image ? sw_binary_open_image(image, size, NULL) : NULL;
        file = add_if_loaded(files, binary, memory, mapping, bias);
        if (!file)
            return NULL;
        sw_file_view_of_bytes(&event.file.view, image, size, NULL);
    }
    event.id = file->id;
    event.file.path = sw_batch_copy_text(batch, mapping->path);
    SW_VECTOR_PUSH(&batch->events, event);
    sw_map_put(&files->by_identity, identity, (uintptr_t)file);
    return file;
}

void sw_files_free(struct sw_files *files)
{
    SW_VECTOR_EACH (file, &files->all) {
        sw_binary_close((*file)->binary);
        free((*file)->path);
        free(*file);
    }
    SW_VECTOR_FREE(&files->all);
    sw_map_free(&files->by_identity);
}
