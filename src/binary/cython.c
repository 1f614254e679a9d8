#include "binary/cython.h"

#include "base/path.h"
#include "base/prefix.h"
#include "base/sort.h"
#include "os/untrusted_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SOURCE_SIZE_LIMIT = 256 << 20,
    RELEASE_INTERVAL = 1 << 20,
};

/* In the order in which one Python-level call passes through them. */
enum role {
    ROLE_NONE,
    ROLE_WRAPPER,
    ROLE_BODY,
    ROLE_C_FUNCTION,
    ROLE_GENERATOR,
};

/* From `c_line` on, the C file is the translation of this line. */
struct marker {
    uint64_t c_line;
    int line;
    uint32_t file;
};

struct source {
    SW_VECTOR(struct marker) markers;
};

static const char *after_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

static enum role take_role(const char **text)
{
    static const char *const prefixes[] = {
        [ROLE_WRAPPER] = "__pyx_pw_",
        [ROLE_BODY] = "__pyx_pf_",
        [ROLE_C_FUNCTION] = "__pyx_f_",
        [ROLE_GENERATOR] = "__pyx_gb_",
    };
    const char *start =
        sw_text_after(*text, "__pyx_fuse_"); /* one type's copy of a fused function */
    start = start ? strstr(start, "__pyx_") : *text;
    for (enum role role = ROLE_WRAPPER; start && role < SW_COUNT(prefixes); role++) {
        const char *rest = sw_text_after(start, prefixes[role]);
        if (rest && isdigit((unsigned char)*rest)) {
            *text = rest;
            return role;
        }
    }
    return ROLE_NONE;
}

/* A scope is spelt LENGTH NAME "_". */
static const char *after_possible_scope(const char *text)
{
    const char *name = after_digits(text);
    unsigned long length = strtoul(text, NULL, 10);
    if (name == text || length >= strlen(name) || name[length] != '_' || !name[length + 1])
        return NULL;
    return name + length + 1;
}

static const char *after_numbered_scope(const char *text)
{
    const char *rest = after_possible_scope(text);
    return rest && isdigit((unsigned char)*rest) ? rest : NULL;
}

/* The own name of a wrapper in a scope: of the one with `serial`, or of any if that is 0. */
static const char *find_wrapper(const struct sw_cython *cython, const char *scope, size_t length,
                                unsigned long serial)
{
    SW_VECTOR_EACH (symbol, &cython->symbols->sorted) {
        const char *name = symbol->name;
        if (take_role(&name) != ROLE_WRAPPER || strncmp(name, scope, length) != 0 ||
            !isdigit((unsigned char)name[length]))
            continue;
        name += length;
        if (!serial || (strtoul(name, NULL, 10) == serial && !after_numbered_scope(name)))
            return after_digits(name);
    }
    return NULL;
}

/* A function's own name may follow a serial number, so "2do_it" is either do.it or do_it. A wrapper
 * always has a number, which settles it. Returns what follows the scope at `text`, or NULL. */
static const char *after_scope(const struct sw_cython *cython, enum role role, const char *whole,
                               const char *text)
{
    const char *rest = after_possible_scope(text);
    if (!rest || text == whole || role == ROLE_C_FUNCTION || after_numbered_scope(text))
        return rest;
    if (role == ROLE_WRAPPER)
        return NULL;
    return find_wrapper(cython, whole, (size_t)(rest - whole), 0) ? rest : NULL;
}

/* A generator's body is called "generator", and takes the number after its function's wrapper. */
static const char *own_name(const struct sw_cython *cython, enum role role, const char *whole,
                            const char *text)
{
    if (role != ROLE_GENERATOR)
        return after_digits(text);
    unsigned long serial = strtoul(text, NULL, 10);
    const char *name =
        serial > 1 ? find_wrapper(cython, whole, (size_t)(text - whole), serial - 1) : NULL;
    return name ? name : "genexpr";
}

static bool is_module_name(const struct sw_cython *cython, const char *name, size_t length)
{
    const char *library = cython->library_path + sw_path_folder_length(cython->library_path);
    return strcspn(library, ".") == length && memcmp(library, name, length) == 0;
}

static const char *qualified_name(struct sw_cython *cython, enum role role, const char *whole)
{
    char name[SW_NAME_SIZE]; /* never longer than `whole` */
    size_t length = 0, module_end = 0, first_class = SIZE_MAX;
    const char *text = whole;
    for (const char *rest; (rest = after_scope(cython, role, whole, text)); text = rest) {
        const char *scope = after_digits(text);
        size_t size = (size_t)(rest - scope) - 1;
        if (first_class == SIZE_MAX && isupper((unsigned char)scope[strspn(scope, "_")]))
            first_class = length;
        memcpy(name + length, scope, size);
        length += size;
        name[length++] = '.';
        if (is_module_name(cython, scope, size) && (!module_end || first_class == SIZE_MAX))
            module_end = length;
    }
    /* Code from another module, or in a renamed library, is told from its packages by case. */
    size_t start = module_end ? module_end : SW_MIN(first_class, length);
    const char *own = own_name(cython, role, whole, text);
    snprintf(name + length, sizeof name - length, "%.*s", (int)strcspn(own, "."), own);
    return sw_strings_get(&cython->texts, sw_strings_add(&cython->texts, name + start));
}

/* A marker names its file from the project's root; the file usually lies beside the C file. */
static uint32_t locate_source(struct sw_cython *cython, const char *c_path, const char *name)
{
    SW_AUTO_FREE char *beside = sw_format_text("%.*s%s", sw_path_folder_length(c_path), c_path,
                                               name + sw_path_folder_length(name));
    SW_AUTO_FD int fd = sw_untrusted_open_anywhere(cython->root_fd, beside);
    return sw_strings_add(&cython->texts, fd >= 0 ? beside : name);
}

/* Parses a line that opens a comment with "FILE":LINE. */
static bool parse_marker(struct sw_cython *cython, const char *text, size_t length,
                         struct marker *marker)
{
    char line[PATH_MAX];
    while (length && *text == ' ')
        text++, length--;
    if (length < 4 || length >= sizeof line || memcmp(text, "/* \"", 4) != 0)
        return false;
    memcpy(line, text + 4, length - 4);
    line[length - 4] = '\0';
    char *quote = strstr(line, "\":");
    long number = quote ? strtol(quote + 2, NULL, 10) : 0;
    if (number <= 0 || number > INT_MAX)
        return false;
    marker->line = (int)number;
    marker->file = sw_strings_add_length(&cython->texts, line, (size_t)(quote - line));
    return true;
}

static void read_markers(struct sw_cython *cython, struct source *source, const char *c_path,
                         const struct sw_file_view *view)
{
    struct sw_map located = {0};
    const char *text = (const char *)view->data;
    struct marker marker = {.c_line = 1};
    for (size_t at = 0, released = 0; at < SW_MIN(view->size, SOURCE_SIZE_LIMIT); marker.c_line++) {
        const char *end = memchr(text + at, '\n', view->size - at);
        size_t length = end ? (size_t)(end - text) - at : view->size - at;
        if (parse_marker(cython, text + at, length, &marker)) {
            if (!sw_map_get(&located, marker.file))
                sw_map_put(&located, marker.file,
                           1 + (uint64_t)locate_source(
                                   cython, c_path, sw_strings_get(&cython->texts, marker.file)));
            marker.file = (uint32_t)(sw_map_get(&located, marker.file) - 1);
            SW_VECTOR_PUSH(&source->markers, marker);
        }
        at += length + 1;
        if (at - released > RELEASE_INTERVAL) {
            sw_file_view_release(view, 0, at);
            released = at;
        }
    }
    sw_map_free(&located);
}

static bool read_source(struct sw_cython *cython, struct source *source, const char *c_path)
{
    SW_AUTO_FD int fd = sw_untrusted_open_anywhere(cython->root_fd, c_path);
    struct sw_file_view view;
    if (fd < 0 || !sw_file_view_of_file(&view, fd, NULL))
        return false;
    read_markers(cython, source, c_path, &view);
    sw_file_view_close(&view);
    return true;
}

static const struct source *load_source(struct sw_cython *cython, const char *c_path)
{
    uint32_t key = sw_strings_add(&cython->texts, c_path);
    struct source *source = sw_map_get_pointer(&cython->sources, key);
    if (source)
        return source;
    source = SW_NEW(struct source);
    sw_map_put(&cython->sources, key, (uintptr_t)source);
    const char *library = cython->library_path;
    SW_AUTO_FREE char *beside = sw_format_text("%.*s%s", sw_path_folder_length(library), library,
                                               c_path + sw_path_folder_length(c_path));
    if (!read_source(cython, source, c_path))
        read_source(cython, source, beside);
    return source;
}

static const struct marker *marker_before(const struct source *source, int c_line)
{
    size_t count = SW_VECTOR_COUNT_UP_TO(&source->markers, c_line, c_line);
    return count ? &source->markers.items[count - 1] : NULL;
}

static void translate_lines(struct sw_cython *cython, struct sw_name *name)
{
    const char *extension = name->file ? strrchr(name->file, '.') : NULL;
    if (!extension || extension[1] != 'c') /* after #line directives, DWARF names the .pyx itself */
        return;
    const struct source *source = load_source(cython, name->file);
    const struct marker *first = marker_before(source, name->first_line);
    const struct marker *current = name->line ? marker_before(source, name->line) : first;
    if (!current)
        return;
    name->file = sw_strings_get(&cython->texts, current->file);
    name->line = current->line;
    name->first_line = first ? first->line : 0;
}

size_t sw_cython_translate(struct sw_cython *cython, struct sw_name *found, size_t count)
{
    size_t kept = 0;
    enum role outer_role = ROLE_NONE;
    for (size_t i = 0; i < count; i++) {
        struct sw_name name = found[i];
        const char *rest = name.function;
        enum role role = take_role(&rest);
        if (role != ROLE_NONE) {
            name.function = qualified_name(cython, role, rest);
            translate_lines(cython, &name);
            /* The body of a cpdef function only calls the C function, from its first line. */
            name.is_wrapper = role == ROLE_WRAPPER ||
                              (role == ROLE_BODY && name.line && name.line == name.first_line);
        }
        if (outer_role != ROLE_NONE && role > outer_role &&
            found[kept - 1].function == name.function)
            kept--;
        found[kept++] = name;
        outer_role = role;
    }
    return kept;
}

void sw_cython_free(struct sw_cython *cython)
{
    SW_MAP_EACH (item, &cython->sources) {
        struct source *source = (struct source *)(uintptr_t)item->value;
        SW_VECTOR_FREE(&source->markers);
        free(source);
    }
    sw_map_free(&cython->sources);
    sw_strings_free(&cython->texts);
}
