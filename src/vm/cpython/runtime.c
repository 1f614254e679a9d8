#include "vm/cpython/runtime.h"

#include "base/alloc.h"
#include "vm/cpython/layouts.h"
#include "vm/pthread_layout.h"
#include "vm/references.h"
#include "walk/cpython_frames.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    /* The start of _Py_DebugOffsets, which is the same in every version. */
    PUBLISHED_VERSION = 8,
    PUBLISHED_FREE_THREADED = 16,
    PUBLISHED_HEADER_SIZE = 24,
    LARGE_STRUCT_LIMIT = 1 << 24,
    RELEASE_CANDIDATE = 0xc,
    FINAL_RELEASE = 0xf,
};

struct version {
    unsigned major, minor, micro, level;
    bool free_threaded;
};

struct search {
    const struct sw_module *modules;
    size_t count;
    const struct sw_module *home; /* the module that holds the interpreter */
    uint64_t state;               /* the file's address of _PyRuntime, if there is one */
};

static bool exports(const struct sw_module *module, const char *name)
{
    struct sw_address_range range;
    return module->binary && sw_binary_export(module->binary, name, &range);
}

static bool has_section(const struct sw_module *module, const char *name)
{
    struct sw_address_range range;
    return module->binary && sw_binary_section(module->binary, name, &range);
}

/* If a static program has also loaded a libpython, the program's symbols are the ones in use. */
static const struct sw_module *find_home(const struct sw_module *modules, size_t count)
{
    const struct sw_module *home = NULL;
    for (const struct sw_module *module = modules; module < modules + count; module++)
        if (exports(module, "PyInterpreterState_Head") || has_section(module, ".PyRuntime"))
            if (!home || has_section(module, ".interp"))
                home = module;
    return home;
}

/* A program that links the interpreter in need not export it. */
static bool find_symbol(const struct search *search, const char *name,
                        struct sw_address_range *range)
{
    if (exports(search->home, "PyInterpreterState_Head"))
        return sw_binary_export(search->home->binary, name, range);
    return sw_binary_symbol(search->home->binary, name, range);
}

/* A program that refers to a library's variable gets the copy of it that everyone uses. */
static uint64_t place_variable(const struct search *search, const char *name, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++) {
        const struct sw_module *module = &search->modules[i];
        struct sw_address_range copy;
        if (module->binary && sw_binary_export(module->binary, name, &copy) &&
            has_section(module, ".interp"))
            return module->bias + copy.start;
    }
    return search->home->bias + address;
}

static struct version unpack_version(uint64_t hex, bool free_threaded)
{
    return (struct version){hex >> 24 & 0xff, hex >> 16 & 0xff, hex >> 8 & 0xff, hex >> 4 & 0xf,
                            free_threaded};
}

static bool parse_version(const uint8_t *bytes, size_t size, struct version *version)
{
    unsigned parts[3] = {0};
    size_t at = 0;
    for (size_t part = 0; part < 3; part++) {
        if ((part && bytes[at++] != '.') || at >= size - 1 || !isdigit(bytes[at]))
            return false;
        while (at < size - 1 && isdigit(bytes[at]))
            parts[part] = parts[part] * 10 + (bytes[at++] - '0');
    }
    unsigned level = bytes[at] == 'a' ? 0xa : bytes[at] == 'b' ? 0xb : FINAL_RELEASE;
    *version = (struct version){parts[0], parts[1], parts[2], level, false};
    return true;
}

/* Before 3.11 the version exists only as the text that Py_GetVersion formats. */
static bool read_version_text(const struct search *search, struct version *version)
{
    enum {
        TEXT_SIZE = 10
    };
    struct sw_address_range code;
    if (!find_symbol(search, "Py_GetVersion", &code))
        return false;
    uint64_t address;
    while (sw_reference_next(search->home->binary, &code, SW_REFERENCE_ADDRESS, &address)) {
        const uint8_t *text = sw_binary_bytes(search->home->binary, address, TEXT_SIZE);
        if (text && parse_version(text, TEXT_SIZE, version))
            return true;
    }
    return false;
}

static bool read_version(const struct search *search, struct version *version)
{
    const struct sw_binary *binary = search->home->binary;
    const uint8_t *bytes = sw_binary_bytes(binary, search->state, PUBLISHED_HEADER_SIZE);
    if (search->state && bytes && !memcmp(bytes, "xdebugpy", 8)) {
        *version = unpack_version(sw_load_64(bytes, PUBLISHED_VERSION),
                                  sw_load_64(bytes, PUBLISHED_FREE_THREADED));
        return true;
    }
    struct sw_address_range range;
    if (!find_symbol(search, "Py_Version", &range))
        return read_version_text(search, version);
    bytes = sw_binary_bytes(binary, range.start, SW_WORD_SIZE);
    if (bytes)
        *version = unpack_version(sw_load_word(bytes, 0), false);
    return bytes != NULL;
}

static bool choose_layout(struct version version, struct sw_cpython_layout *layout,
                          struct sw_error *refusal)
{
    bool is_stable = version.level >= RELEASE_CANDIDATE;
    for (size_t i = 0; is_stable && i < sw_cpython_layout_count; i++) {
        *layout = sw_cpython_layouts[i];
        if (layout->major == version.major && layout->minor == version.minor &&
            layout->free_threaded == version.free_threaded)
            return true;
    }
    const struct sw_cpython_layout *newest = &sw_cpython_layouts[sw_cpython_layout_count - 1];
    return sw_fail(refusal,
                   "CPython %u.%u.%u%s is not supported; stackweave reads the releases of 2.7 and "
                   "3.3 to %d.%d",
                   version.major, version.minor, version.micro, is_stable ? "" : " (alpha or beta)",
                   newest->major, newest->minor);
}

static bool take_published(const struct search *search, struct sw_cpython_layout *layout)
{
    for (const struct sw_cpython_published *row = layout->published; row && row->position; row++) {
        const uint8_t *bytes =
            sw_binary_bytes(search->home->binary, search->state + row->position, 8);
        /* Only these are large, and they are never read whole. */
        bool is_large = row->member < offsetof(struct sw_cpython_layout, gil) ||
                        row->member == offsetof(struct sw_cpython_layout, thread.size);
        uint64_t value = bytes ? sw_load_64(bytes, 0) : UINT64_MAX;
        if (value >= (is_large ? LARGE_STRUCT_LIMIT : SW_CPYTHON_STRUCT_LIMIT))
            return false;
        uint32_t offset = (uint32_t)value;
        memcpy((char *)layout + row->member, &offset, sizeof offset);
    }
    /* Some members of a code object are not published, so it must be the one that we know. */
    const __typeof__(layout->code) *code = &layout->code;
    uint32_t last =
        SW_MAX(SW_MAX(code->name, code->file), SW_MAX(code->line_table, code->first_line));
    last = SW_MAX(last, layout->object.type);
    return !layout->published ||
           (code->bytecode == code->size && last + SW_WORD_SIZE <= code->size);
}

/* Py_TRACE_REFS and patches to the code object both show in the code type's basic size. */
static bool code_type_fits(const struct search *search, const struct sw_cpython_layout *layout)
{
    struct sw_address_range type;
    if (!find_symbol(search, "PyCode_Type", &type))
        return layout->published != NULL;
    const uint8_t *size =
        sw_binary_bytes(search->home->binary, type.start + layout->type.basic_size, SW_WORD_SIZE);
    return size && sw_load_word(size, 0) == layout->code.size;
}

static bool find_roots(const struct search *search, struct sw_cpython_runtime *runtime)
{
    const __typeof__(runtime->layout.runtime) *at = &runtime->layout.runtime;
    if (at->interpreters) {
        uint64_t state = place_variable(search, "_PyRuntime", search->state);
        runtime->interpreters = state + at->interpreters;
        runtime->current_thread = at->current_thread ? state + at->current_thread : 0;
        runtime->gil = at->gil ? state + at->gil : 0;
        return search->state != 0;
    }
    struct sw_address_range getter;
    struct sw_address_range current;
    if (!find_symbol(search, "PyInterpreterState_Head", &getter) ||
        !find_symbol(search, "_PyThreadState_Current", &current) ||
        !sw_reference_next(runtime->binary, &getter, SW_REFERENCE_LOAD, &runtime->interpreters))
        return false;
    runtime->interpreters += runtime->bias;
    runtime->current_thread = place_variable(search, "_PyThreadState_Current", current.start);
    return true;
}

bool sw_cpython_runtime_find(struct sw_cpython_runtime *runtime, const struct sw_module *modules,
                             size_t count, struct sw_error *refusal)
{
    struct search search = {modules, count, find_home(modules, count), 0};
    if (!search.home)
        return false;
    *runtime =
        (struct sw_cpython_runtime){.binary = search.home->binary, .bias = search.home->bias};
    struct sw_address_range range;
    if (find_symbol(&search, "_PyRuntime", &range) ||
        sw_binary_section(runtime->binary, ".PyRuntime", &range))
        search.state = range.start;

    struct version version;
    if (!read_version(&search, &version))
        return sw_fail(refusal, "cannot tell which version of CPython %s is", search.home->path);
    if (!choose_layout(version, &runtime->layout, refusal))
        return false;
    if (!take_published(&search, &runtime->layout) || !code_type_fits(&search, &runtime->layout) ||
        !find_roots(&search, runtime))
        return sw_fail(refusal,
                       "%s is not laid out as CPython %u.%u.%u is; use a build without "
                       "Py_TRACE_REFS or patches to its structs",
                       search.home->path, version.major, version.minor, version.micro);

    runtime->micro = version.micro;
    runtime->tid_offset = sw_pthread_tid_offset(modules, count);
    runtime->unicode_width = exports(search.home, "PyUnicodeUCS2_Decode") ? 2 : 4;
    bool has_frame_hook = version.major > 3 || (version.major == 3 && version.minor >= 6);
    runtime->evaluator_name = has_frame_hook ? "_PyEval_EvalFrameDefault" : "PyEval_EvalFrameEx";
    if (find_symbol(&search, runtime->evaluator_name, &range))
        runtime->evaluator = range;
    return true;
}
