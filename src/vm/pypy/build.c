#include "vm/pypy/build.h"

#include "base/map.h"
#include "binary/rpython.h"
#include "vm/pthread_layout.h"
#include "vm/pypy/types.h"

#include <stdio.h>
#include <string.h>

enum {
    HEADER = SW_PYPY_WORD,
    LEAST_THREAD_BLOCK = 7 * SW_PYPY_WORD,
    VOTING_CODE_SIZE = 64 * 1024,
};

struct search {
    struct sw_pypy_build *build;
    struct sw_pypy_types types;
    uint64_t data_address; /* in the file, as are all addresses until the end */
    struct sw_bytes data;
    const char *missing; /* the first thing that was needed in vain */
};

static uint64_t need(struct search *search, uint64_t found, const char *what)
{
    if (!found && !search->missing)
        search->missing = what;
    return found;
}

static uint32_t id_of(const struct sw_pypy_type *type)
{
    return type ? type->id : 0;
}

static const struct sw_pypy_type *need_type(struct search *search, const char *name, uint32_t *id)
{
    const struct sw_pypy_type *type = sw_pypy_type(&search->types, name);
    *id = need(search, id_of(type), name);
    return type;
}

static uint32_t need_field(struct search *search, const struct sw_pypy_type *type, uint32_t start,
                           const char *field)
{
    uint32_t offset = sw_pypy_offset(type, start, field);
    return need(search, offset < SW_PYPY_STRUCT_LIMIT ? offset : 0, field);
}

static void lay_out_frames(struct search *search)
{
    struct sw_pypy_layout *layout = &search->build->layout;
    const struct sw_pypy_type *type = need_type(search, "PyFrame", &layout->frame.type);
    need_type(search, "StdObjSpaceFrame", &layout->frame.type); /* of which they all are */
    layout->frame.back = need_field(search, type, HEADER, "inst_f_backref");
    layout->frame.offset = need_field(search, type, HEADER, "inst_last_instr");
    layout->frame.code = need_field(search, type, HEADER, "inst_pycode");
    type = need_type(search, "ExecutionContext", &layout->context.type);
    layout->context.top =
        need(search, sw_pypy_offset(type, HEADER, "inst_topframeref"), "topframeref");
    type = sw_pypy_type(&search->types, "JitVirtualRef");
    layout->reference.type = id_of(type);
    layout->reference.forced = sw_pypy_offset(type, HEADER, "forced");
    layout->jit_frame_type = id_of(sw_pypy_type(&search->types, "JITFRAME"));
    layout->saved_roots_type = id_of(sw_pypy_type(&search->types, "ShadowStackRef"));
}

static void lay_out_code(struct search *search)
{
    struct sw_pypy_build *build = search->build;
    need_type(search, "rpy_string", &build->string_type);
    uint32_t base_id;
    const struct sw_pypy_type *base = need_type(search, "eval.Code", &base_id);
    build->code.name = need_field(search, base, HEADER, "inst_co_name");
    build->code.is_hidden = need_field(search, base, HEADER, "inst_hidden_applevel");
    uint32_t start = sw_pypy_offset(base, HEADER, NULL);
    const struct sw_pypy_type *type = need_type(search, "PyCode", &build->layout.code.type);
    build->layout.code.id = need_field(search, type, start, "inst__vmprof_unique_id");
    build->code.file = need_field(search, type, start, "inst_co_filename");
    build->code.first_line = need_field(search, type, start, "inst_co_firstlineno");
    build->code.bytecode = need_field(search, type, start, "inst_co_code");
    build->code.line_table = sw_pypy_offset(type, start, "inst_co_lnotab");
    build->code.globals = sw_pypy_offset(type, start, "inst_w_globals");
}

static void lay_out_objects(struct sw_pypy_build *build, const struct sw_pypy_types *types)
{
    const struct sw_pypy_type *type = sw_pypy_type(types, "dicttable");
    build->table.used = sw_pypy_offset(type, HEADER, "num_ever_used_items");
    build->table.entries = sw_pypy_offset(type, HEADER, "entries");
    build->table.of_object =
        sw_pypy_offset(sw_pypy_type(types, "W_DictMultiObject"), HEADER, "inst_dstorage");
    type = sw_pypy_type(types, "ObjectMutableCell");
    build->cell.type = id_of(type);
    build->cell.value = sw_pypy_offset(type, HEADER, "inst_w_value");
    type = sw_pypy_type(types, "W_UnicodeObject");
    build->text_object.type = id_of(type);
    build->text_object.bytes = sw_pypy_offset(type, HEADER, "inst__utf8");
    type = sw_pypy_type(types, "W_ObjectObjectUserDictWeakrefable");
    build->instance.type = id_of(type);
    build->instance.values = sw_pypy_offset(type, HEADER, "inst__value0");
    build->instance.map = sw_pypy_offset(type, HEADER, "inst_map");
    build->instance.value_count = (build->instance.map - build->instance.values) / SW_PYPY_WORD;
    uint32_t start = sw_pypy_offset(sw_pypy_type(types, "AbstractAttribute"), HEADER, NULL);
    type = sw_pypy_type(types, "PlainAttribute");
    build->attribute.type = id_of(type);
    build->attribute.unboxed_type = id_of(sw_pypy_type(types, "UnboxedPlainAttribute"));
    build->attribute.back = sw_pypy_offset(type, start, "inst_back");
    build->attribute.name = sw_pypy_offset(type, start, "inst_name");
    build->attribute.index = sw_pypy_offset(type, start, "inst_storageindex");
}

static uint64_t file_word(const struct search *search, uint64_t address)
{
    uint64_t at = address - search->data_address;
    uint64_t word = 0;
    if (at < search->data.size && search->data.size - at >= sizeof word)
        memcpy(&word, search->data.data + at, sizeof word);
    return word;
}

/* The code that is built in shows whether the offsets are right. */
static bool is_code_list(const struct search *search, uint64_t field)
{
    const struct sw_pypy_build *build = search->build;
    uint64_t reference = file_word(search, file_word(search, field) + SW_PYPY_ARRAY_ITEMS);
    uint64_t code = file_word(search, reference + HEADER);
    const uint32_t strings[] = {build->code.name, build->code.file, build->code.bytecode};
    for (size_t i = 0; i < SW_COUNT(strings); i++)
        if ((uint32_t)file_word(search, file_word(search, code + strings[i])) != build->string_type)
            return false;
    uint64_t id = file_word(search, code + build->layout.code.id);
    return (uint32_t)file_word(search, code) == build->layout.code.type && id && id <= UINT16_MAX;
}

static uint64_t find_code_list(struct search *search)
{
    uint32_t id;
    const struct sw_pypy_type *type = need_type(search, "WeakCodeObjectList", &id);
    uint32_t handles = need_field(search, type, HEADER, "inst_handles");
    uint64_t end = search->missing ? 0 : search->data_address + search->data.size;
    for (uint64_t at = search->data_address; at < end; at += SW_PYPY_WORD)
        if ((uint32_t)file_word(search, at) == id && is_code_list(search, at + handles))
            return at + handles;
    return 0;
}

/* The ring starts out empty, and its head is marked as no thread's. */
static uint64_t find_threads(const struct search *search)
{
    uint64_t at = search->data_address + search->data.size - search->data.size % SW_PYPY_WORD;
    for (; at > search->data_address; at -= SW_PYPY_WORD)
        if (file_word(search, at) == UINT32_MAX && file_word(search, at + 16) == at &&
            file_word(search, at + 24) == at)
            return at;
    return 0;
}

static uint64_t operand_at(const uint8_t *code, uint64_t address, size_t end)
{
    int32_t distance;
    memcpy(&distance, code + end - sizeof distance, sizeof distance);
    return address + end + (uint64_t)distance;
}

/* Each way into PyPy from C starts by taking the GIL: lock cmpxchg %reg, x(%rip). */
static uint64_t find_gil(struct sw_binary *binary)
{
    static const char *const entries[] = {"pypy_thread_attach", "pypy_execute_source",
                                          "pypy_setup_home", "pypy_main_startup"};
    enum {
        SIZE = 9
    };
    for (size_t i = 0; i < SW_COUNT(entries); i++) {
        struct sw_address_range range = {0};
        sw_binary_export(binary, entries[i], &range);
        size_t size = range.end - range.start;
        const uint8_t *code = sw_binary_bytes(binary, range.start, size);
        for (size_t at = 0; code && at + SIZE <= size; at++)
            if (code[at] == 0xf0 && (code[at + 1] & 0xfb) == 0x48 && code[at + 2] == 0x0f &&
                code[at + 3] == 0xb1 && (code[at + 4] & 0xc7) == 0x05)
                return operand_at(code, range.start, at + SIZE);
    }
    return 0;
}

/* Nearly every call moves the top of the roots, so no other variable in .data is stored as often:
 * mov %reg, x(%rip). */
static uint64_t find_roots(const struct search *search, struct sw_address_range text)
{
    enum {
        SIZE = 7
    };
    uint64_t start = text.start + (text.end - text.start) / 4;
    const uint8_t *code = sw_binary_bytes(search->build->binary, start, VOTING_CODE_SIZE);
    struct sw_map votes = {0};
    uint64_t top = 0;
    for (size_t at = 0; code && at + SIZE <= VOTING_CODE_SIZE; at++) {
        if ((code[at] & 0xfb) != 0x48 || code[at + 1] != 0x89 || (code[at + 2] & 0xc7) != 0x05)
            continue;
        uint64_t target = operand_at(code, start, at + SIZE);
        if (target - search->data_address >= search->data.size)
            continue;
        sw_map_put(&votes, target, sw_map_get(&votes, target) + 1);
        top = sw_map_get(&votes, target) > sw_map_get(&votes, top) ? target : top;
    }
    sw_map_free(&votes);
    return top ? top - SW_PYPY_WORD : 0;
}

/* sys.version is a string that starts with Python's version, and has PyPy's on its second line. */
static void find_version(const struct search *search)
{
    enum {
        LINE_LIMIT = 256,
        NUMBER_LIMIT = 24
    };
    static const char mark[] = "\n[PyPy ";
    struct sw_pypy_build *build = search->build;
    const uint8_t *second = memmem(search->data.data, search->data.size, mark, strlen(mark));
    size_t at = second ? (size_t)(second - search->data.data) : 0;
    if (at < LINE_LIMIT || search->data.size - at < NUMBER_LIMIT)
        return;
    char text[LINE_LIMIT + NUMBER_LIMIT + 1] = {0};
    memcpy(text, second - LINE_LIMIT, sizeof text - 1);
    const char *first = memrchr(text, 0, LINE_LIMIT);
    char own[10];
    char python[10];
    if (first && sscanf(first + 1, "%9[0-9.]", python) == 1 &&
        sscanf(text + LINE_LIMIT + strlen(mark), "%9[0-9.]", own) == 1) {
        (void)snprintf(build->version, sizeof build->version, "%s (Python %s)", own, python);
        build->is_python_2 = python[0] == '2';
    }
}

static void examine(struct search *search)
{
    struct sw_pypy_build *build = search->build;
    struct sw_pypy_layout *layout = &build->layout;
    struct sw_address_range data = {0};
    struct sw_address_range locals = {0};
    sw_binary_section(build->binary, ".data", &data);
    sw_binary_section(build->binary, ".text", &build->text);
    sw_binary_section(build->binary, ".bss", &build->bss);
    sw_binary_section(build->binary, ".tbss", &locals);
    search->data_address = data.start;
    search->data.data = sw_binary_bytes(build->binary, data.start, data.end - data.start);
    search->data.size = search->data.data ? data.end - data.start : 0;
    if (!need(search, search->data.size, "section headers"))
        return;
    find_version(search);
    if (!need(search, sw_pypy_types_find(&search->types, search->data), "table of types"))
        return;
    lay_out_frames(search);
    lay_out_code(search);
    lay_out_objects(build, &search->types);
    build->code_list = need(search, find_code_list(search), "list of code objects");
    build->code_list_type = (uint32_t)file_word(search, file_word(search, build->code_list));
    build->threads = need(search, find_threads(search), "list of threads");
    layout->gil = need(search, find_gil(build->binary), "GIL that names its holder");
    layout->roots = find_roots(search, build->text);
    uint64_t size = locals.end - locals.start;
    bool fits = size >= LEAST_THREAD_BLOCK && size <= SW_PYPY_STRUCT_LIMIT;
    layout->thread.size = need(search, fits ? size : 0, "thread-local block of the usual size");
    layout->thread.nodes = layout->thread.size - SW_PYPY_WORD; /* by its name, it comes last */
}

static void relocate(struct sw_pypy_build *build)
{
    uint64_t *const addresses[] = {&build->text.start, &build->text.end,    &build->bss.start,
                                   &build->bss.end,    &build->threads,     &build->code_list,
                                   &build->layout.gil, &build->layout.roots};
    for (size_t i = 0; i < SW_COUNT(addresses); i++)
        *addresses[i] += *addresses[i] ? build->bias : 0;
}

/* Both come with any program that RPython made, and with PyPy's interface for embedding. */
static bool is_pypy(const struct sw_module *module)
{
    struct sw_address_range range;
    return module->binary && sw_binary_export(module->binary, "rpython_startup_code", &range) &&
           sw_binary_export(module->binary, "pypy_setup_home", &range);
}

bool sw_pypy_build_find(struct sw_pypy_build *build, const struct sw_module *modules, size_t count,
                        struct sw_error *refusal)
{
    const struct sw_module *home = modules;
    while (home < modules + count && !is_pypy(home))
        home++;
    if (home == modules + count)
        return false;
#if !defined(__x86_64__)
    return sw_fail(refusal, "%s is PyPy, which stackweave reads only on x86-64", home->path);
#endif
    *build = (struct sw_pypy_build){home->binary, home->bias,
                                    .tid_offset = sw_pthread_tid_offset(modules, count)};
    struct search search = {.build = build};
    examine(&search);
    sw_pypy_types_free(&search.types);
    sw_rpython_release(home->binary);
    relocate(build);
    return !search.missing ||
           sw_fail(refusal,
                   "%s is a build of PyPy%s%s that stackweave cannot read: it has no %s. Builds of "
                   "PyPy 7.3 with the _vmprof module are known to fit",
                   home->path, build->version[0] ? " " : "", build->version, search.missing);
}
