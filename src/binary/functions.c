#include "binary/functions.h"

#include "base/sort.h"
#include "binary/elf_functions.h"
#include "binary/macho.h"
#include "binary/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    /* Linkers let names share their tails, which saves far less than this. */
    NAME_OVERLAP_LIMIT = 16,
    SPARE_NAME_BYTES = 1 << 20,
};

void sw_functions_begin_object(struct sw_functions *functions, const char *path, uint64_t bias)
{
    functions->object = sw_arena_copy_text(&functions->texts, path, strlen(path));
    functions->bias = bias;
}

void sw_functions_expect_names(struct sw_functions *functions, size_t size)
{
    functions->name_bytes = (uint64_t)size * NAME_OVERLAP_LIMIT + SPARE_NAME_BYTES;
}

bool sw_functions_add(struct sw_functions *functions, struct sw_function function,
                      size_t name_limit, struct sw_error *error)
{
    size_t length = strnlen(function.name, name_limit);
    if (length > functions->name_bytes)
        return sw_fail(error, "damaged: its symbols' names overlap many times over");
    functions->name_bytes -= length;
    if (!length)
        return true;
    function.address += functions->bias;
    function.name = sw_arena_copy_text(&functions->texts, function.name, length);
    function.object = functions->object;
    SW_VECTOR_PUSH(&functions->items, function);
    return true;
}

void sw_functions_remark(struct sw_functions *functions, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    SW_VECTOR_PUSH(&functions->remarks, sw_arena_copy_text(&functions->texts, text, strlen(text)));
}

static bool starts_with(struct sw_bytes bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static bool read_elf(struct sw_functions *functions, int fd, const char *path,
                     const char *architecture, struct sw_error *error)
{
    if (architecture)
        return sw_fail(error, "an ELF file has no slices to choose an architecture from");
    struct sw_elf_file file;
    if (!sw_elf_open_any(&file, fd, error))
        return false;
    /* A debug link is relative to where the file really is. */
    SW_AUTO_FREE char *real_path = realpath(path, NULL);
    bool read = sw_elf_functions(functions, &file, real_path ? real_path : path, -1, error);
    sw_elf_close(&file);
    return read;
}

static bool read_file(struct sw_functions *functions, const char *path, const char *architecture,
                      struct sw_error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return sw_fail_errno(error, "cannot be opened");
    if (!S_ISREG(status.st_mode))
        return sw_fail(error, "%s", S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (!status.st_size)
        return sw_fail(error, "the file is empty");
    SW_AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return sw_fail_errno(error, "cannot be opened");
    struct sw_file_view view;
    if (!sw_file_view_of_file(&view, fd, error))
        return false;
    struct sw_bytes bytes = {view.data, view.size};
    bool read;
    if (starts_with(bytes, ELFMAG))
        read = read_elf(functions, fd, path, architecture, error);
    else if (sw_macho_sniff(bytes))
        read = sw_macho_functions(functions, bytes, architecture, error);
    else if (starts_with(bytes, "!<arch>\n"))
        read = sw_fail(error, "a static library; take its objects out with `ar x`");
    else
        read = sw_fail(error, "neither an ELF nor a Mach-O file");
    sw_file_view_close(&view);
    return read;
}

bool sw_functions_of_file(struct sw_functions *functions, const char *path,
                          const char *architecture, struct sw_error *error)
{
    struct sw_error cause = {0};
    sw_functions_begin_object(functions, path, 0);
    if (!read_file(functions, path, architecture, &cause))
        return sw_fail_with(error, cause.code ? cause.code : ENOEXEC, "%.300s: %s", path,
                            cause.message);
    if (!functions->items.count)
        sw_functions_remark(functions, "%s names no functions; it may have been stripped", path);
    return true;
}

static uint64_t obscurity_of(const struct sw_function *function)
{
    return sw_symbol_obscurity(
        &(struct sw_symbol){.binding = function->is_local ? STB_LOCAL : STB_GLOBAL,
                            .is_open_ended = !function->size,
                            .name = function->name});
}

void sw_functions_finish(struct sw_functions *functions)
{
    SW_VECTOR_SORT_BY(&functions->items, address);
    size_t kept = 0;
    uint64_t least = 0;
    SW_VECTOR_EACH (function, &functions->items) {
        const struct sw_function *best = kept ? &functions->items.items[kept - 1] : NULL;
        uint64_t obscurity = obscurity_of(function);
        if (!best || best->address != function->address)
            kept++;
        else if (obscurity != least ? obscurity > least : strcmp(function->name, best->name) >= 0)
            continue;
        functions->items.items[kept - 1] = *function;
        least = obscurity;
    }
    functions->items.count = kept;
}

void sw_functions_demangle(struct sw_functions *functions)
{
    SW_VECTOR_EACH (function, &functions->items) {
        const char *name = function->name;
        char tidy[SW_NAME_SIZE];
        sw_symbol_tidy(name + (functions->has_underscores && name[0] == '_' && name[1]), tidy);
        if (strcmp(tidy, name) != 0)
            function->name = sw_arena_copy_text(&functions->texts, tidy, strlen(tidy));
    }
}

void sw_functions_free(struct sw_functions *functions)
{
    SW_VECTOR_FREE(&functions->items);
    SW_VECTOR_FREE(&functions->remarks);
    sw_arena_free(&functions->texts);
}
