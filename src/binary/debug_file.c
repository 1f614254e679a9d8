#include "binary/debug_file.h"

#include "base/path.h"
#include "binary/debug_sections.h"
#include "os/untrusted_file.h"

#include <dlfcn.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    BUILD_ID_LIMIT = 64,
    EMBEDDED_SIZE_LIMIT = 256 << 20,
    CHECKSUM_STEP = 1 << 20,
    CHECKSUM_STEP_LIMIT = 4096, /* a file of holes can be of any size */
};

struct wanted {
    const struct sw_elf_file *original;
    struct sw_bytes build_id;
    bool has_checksum;
    uint32_t checksum;
    int root_fd;
    char *found_path;
};

static uint32_t checksum_of(const struct sw_file_view *view)
{
    uLong checksum = 0;
    for (size_t at = 0; at < view->size; at += CHECKSUM_STEP) {
        size_t size = SW_MIN(view->size - at, CHECKSUM_STEP);
        checksum = crc32_z(checksum, view->data + at, size);
        sw_file_view_release(view, at, size);
    }
    return (uint32_t)checksum;
}

static bool matches(const struct sw_elf_file *file, const struct wanted *wanted)
{
    struct sw_bytes id = sw_elf_build_id(file, NULL);
    /* A debug link may name the stripped file itself, which has the same build id. */
    if (!sw_elf_section_bytes(file, ".symtab").size && !sw_elf_debug_section(file, "info").size &&
        !sw_elf_debug_section(file, "str").size)
        return false;
    if (id.size && wanted->build_id.size)
        return id.size == wanted->build_id.size &&
               memcmp(id.data, wanted->build_id.data, id.size) == 0;
    return wanted->has_checksum && file->view.size / CHECKSUM_STEP < CHECKSUM_STEP_LIMIT &&
           checksum_of(&file->view) == wanted->checksum;
}

/* Closes `fd`. */
static bool try_descriptor(struct sw_elf_file *file, const struct wanted *wanted, int fd)
{
    if (fd < 0)
        return false;
    bool is_right = sw_elf_open_any(file, fd, NULL) && sw_elf_is_like(file, wanted->original) &&
                    matches(file, wanted);
    close(fd);
    if (!is_right)
        sw_elf_close(file);
    return is_right;
}

/* Takes `path` over. */
static bool try_path(struct sw_elf_file *file, struct wanted *wanted, char *path)
{
    if (try_descriptor(file, wanted, sw_untrusted_open(wanted->root_fd, path)) ||
        (wanted->root_fd >= 0 && try_descriptor(file, wanted, sw_untrusted_open(-1, path)))) {
        wanted->found_path = path;
        return true;
    }
    free(path);
    return false;
}

static bool has_usable_id(const struct wanted *wanted)
{
    return wanted->build_id.size >= 2 && wanted->build_id.size <= BUILD_ID_LIMIT;
}

static bool try_build_id(struct sw_elf_file *file, struct wanted *wanted)
{
    if (!has_usable_id(wanted))
        return false;
    char digits[2 * BUILD_ID_LIMIT + 1];
    for (size_t i = 0; i < wanted->build_id.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", wanted->build_id.data[i]);
    return try_path(file, wanted,
                    sw_format_text(DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2));
}

static bool try_debuginfod(struct sw_elf_file *file, const struct wanted *wanted)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !has_usable_id(wanted))
        return false;
    /* It stays loaded, since the TLS libraries that it brings cannot be unloaded safely. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return false;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const unsigned char *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    int fd = -1;
    if (client) {
        fd = find(client, wanted->build_id.data, (int)wanted->build_id.size, NULL);
        end(client);
    }
    dlclose(library);
    return try_descriptor(file, wanted, fd);
}

/* Returns a copy of the path with which a link section begins, or NULL. */
static char *take_link(struct sw_cursor *cursor)
{
    size_t limit = SW_MIN(sw_cursor_left(cursor), PATH_MAX);
    const char *text = (const char *)cursor->bytes.data;
    size_t length = limit ? strnlen(text, limit) : 0;
    if (!length || length == limit)
        return NULL;
    sw_cursor_take(cursor, length + 1);
    return sw_format_text("%.*s", (int)length, text);
}

static bool try_link(struct sw_elf_file *debug, struct wanted *wanted, struct sw_bytes section,
                     const char *path)
{
    static const struct {
        const char *before, *after; /* the binary's folder */
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    struct sw_cursor cursor = {.bytes = section};
    SW_AUTO_FREE char *name = take_link(&cursor);
    sw_cursor_take(&cursor, -cursor.position % 4);
    wanted->checksum = (uint32_t)sw_elf_number(wanted->original, &cursor, 4);
    wanted->has_checksum = !cursor.failed;
    for (size_t i = 0; name && i < SW_COUNT(places); i++)
        if (try_path(debug, wanted,
                     sw_format_text("%s%.*s%s%s", places[i].before, sw_path_folder_length(path),
                                    path, places[i].after, name)))
            return true;
    return false;
}

bool sw_debug_file_open(struct sw_elf_file *debug, const struct sw_elf_file *file, const char *path,
                        int root_fd, char **debug_path)
{
    struct wanted wanted = {file, .build_id = sw_elf_build_id(file, NULL), .root_fd = root_fd};
    bool found = try_build_id(debug, &wanted) ||
                 try_link(debug, &wanted, sw_elf_section_bytes(file, ".gnu_debuglink"), path) ||
                 try_debuginfod(debug, &wanted);
    *debug_path = wanted.found_path;
    return found;
}

bool sw_debug_file_open_shared(struct sw_elf_file *shared, const struct sw_elf_file *file,
                               const char *path, int root_fd)
{
    struct sw_cursor cursor = {.bytes = sw_elf_section_bytes(file, ".gnu_debugaltlink")};
    SW_AUTO_FREE char *name = take_link(&cursor);
    if (!name)
        return false;
    struct wanted wanted = {file, .build_id = sw_cursor_take(&cursor, sw_cursor_left(&cursor)),
                            .root_fd = root_fd};
    int folder_length = name[0] == '/' ? 0 : sw_path_folder_length(path);
    bool found = try_path(shared, &wanted, sw_format_text("%.*s%s", folder_length, path, name)) ||
                 try_build_id(shared, &wanted) || try_debuginfod(shared, &wanted);
    free(wanted.found_path);
    return found;
}

bool sw_debug_file_open_embedded(struct sw_elf_file *embedded, const struct sw_elf_file *file)
{
    struct sw_bytes packed = sw_elf_section_bytes(file, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed.size || lzma_stream_decoder(&stream, EMBEDDED_SIZE_LIMIT, 0) != LZMA_OK)
        return false;
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    SW_VECTOR(uint8_t) image = {0};
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && image.count < EMBEDDED_SIZE_LIMIT) {
        SW_VECTOR_RESERVE(&image, image.count + packed.size);
        stream.next_out = image.items + image.count;
        stream.avail_out = image.capacity - image.count;
        status = lzma_code(&stream, LZMA_FINISH);
        image.count = stream.total_out;
    }
    lzma_end(&stream);
    bool opened = status == LZMA_STREAM_END &&
                  sw_elf_open_any_image(embedded, image.items, image.count, NULL) &&
                  sw_elf_is_like(embedded, file);
    if (!opened)
        sw_elf_close(embedded);
    SW_VECTOR_FREE(&image);
    return opened;
}
