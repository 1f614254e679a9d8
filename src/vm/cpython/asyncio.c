#include "vm/cpython/asyncio.h"

#include "vm/cpython/names.h"

#include <string.h>

enum {
    TYPE_LIFE = 64, /* in surveys: a class can be freed, and its address reused */
    KIND_BITS = 8,
};

// clang-format off
#define W SW_BY_WORD
static const struct sw_asyncio_layout layouts[] = {
    /*                        future_size task_size   done       waiter */
    {11, SW_LOOP_IN_HOLDER,   W(112, 60), W(160, 88), W(72, 36), W(112, 60), 1},
    {12, SW_LOOP_IN_DICT,     W(112, 60), W(160, 88), W(72, 36), W(112, 60), 1},
    {13, SW_LOOP_AFTER_STATE, W(88, 48),  W(128, 68), W(80, 40), W(96, 52),  1},
    {14, SW_LOOP_PUBLISHED,   W(96, 52),  W(152, 80), W(88, 44), W(104, 56), 1},
    {15, SW_LOOP_PUBLISHED,   W(96, 52),  W(152, 80), W(88, 44), W(104, 56), 2},
};
// clang-format on

/* A class has the first kind here that it or one of its bases is named for. */
static const struct {
    const char *name;
    enum sw_object_kind kind;
} kinds[] = {
    {"_asyncio.Task", SW_OBJECT_TASK},
    {"_asyncio.Future", SW_OBJECT_FUTURE},
    {"Task", SW_OBJECT_FOREIGN_TASK},
    {"NoneType", SW_OBJECT_NONE},
    {"coroutine", SW_OBJECT_COROUTINE},
    {"generator", SW_OBJECT_COROUTINE},
    {"async_generator", SW_OBJECT_COROUTINE},
    {"coroutine_wrapper", SW_OBJECT_WRAPPER},
    {"async_generator_asend", SW_OBJECT_WRAPPER},
    {"async_generator_athrow", SW_OBJECT_WRAPPER},
    {"anext_awaitable", SW_OBJECT_WRAPPER},
    {"_asyncio.FutureIter", SW_OBJECT_WRAPPER},
    {"builtin_function_or_method", SW_OBJECT_BUILTIN},
    {"method", SW_OBJECT_METHOD},
    {"function", SW_OBJECT_FUNCTION},
    {"functools.partial", SW_OBJECT_PARTIAL},
    {"int", SW_OBJECT_INT},
    {"str", SW_OBJECT_TEXT},
};

const struct sw_asyncio_layout *sw_asyncio_layout_of(const struct sw_cpython_layout *layout)
{
    for (size_t i = 0; i < SW_COUNT(layouts); i++)
        if (layout->major == 3 && layout->minor == layouts[i].minor)
            return &layouts[i];
    return NULL;
}

void sw_asyncio_open(struct sw_asyncio *asyncio, const struct sw_cpython_runtime *runtime,
                     struct sw_memory *memory)
{
    *asyncio = (struct sw_asyncio){
        .runtime = *runtime,
        .layout = sw_asyncio_layout_of(&runtime->layout),
        .heap = {.runtime = &asyncio->runtime, .memory = memory},
        .cached_heap = {.runtime = &asyncio->runtime, .memory = &asyncio->notebook.cached},
        .codes.heap = &asyncio->heap,
    };
    asyncio->runtime.binary = NULL; /* it belongs to another thread */
    sw_notebook_open(&asyncio->notebook, memory);
    struct sw_address_range section;
    if (asyncio->layout->loop_slot != SW_LOOP_PUBLISHED)
        asyncio->is_introduced = true;
    else if (sw_binary_section(runtime->binary, ".AsyncioDebug", &section))
        sw_asyncio_introduce(asyncio, runtime->binary);
}

void sw_asyncio_close(struct sw_asyncio *asyncio)
{
    sw_notebook_close(&asyncio->notebook);
    sw_codes_free(&asyncio->codes);
    sw_map_free(&asyncio->types);
    sw_strings_free(&asyncio->type_names);
}

static void refuse(struct sw_asyncio *asyncio)
{
    const struct sw_cpython_runtime *runtime = &asyncio->runtime;
    sw_fail(&asyncio->refusal,
            "this build of CPython 3.%d.%u lays out its tasks in a way that stackweave does not "
            "know, so none are shown",
            runtime->layout.minor, runtime->micro);
}

static uint64_t expected_size(const struct sw_asyncio *asyncio, enum sw_object_kind kind)
{
    const struct sw_cpython_layout *python = &asyncio->runtime.layout;
    const struct sw_asyncio_layout *layout = asyncio->layout;
    if (kind == SW_OBJECT_FUTURE)
        return python->object.size + layout->future_size;
    bool has_owner = python->free_threaded && layout->loop_slot == SW_LOOP_PUBLISHED;
    return python->object.size + layout->task_size + (has_owner ? SW_WORD_SIZE : 0);
}

void sw_asyncio_introduce(struct sw_asyncio *asyncio, struct sw_binary *binary)
{
    struct sw_asyncio_published *published = &asyncio->published;
    struct sw_address_range section;
    const uint8_t *bytes = NULL;
    asyncio->is_introduced = true;
    if (binary && sw_binary_section(binary, ".AsyncioDebug", &section))
        bytes = sw_binary_bytes(binary, section.start, sizeof *published);
    if (!bytes) {
        sw_fail(&asyncio->refusal, "the file of its _asyncio module cannot be read, or has no "
                                   ".AsyncioDebug section, so no tasks are shown");
        return;
    }
    memcpy(published, bytes, sizeof *published);
    uint32_t header = asyncio->runtime.layout.object.size;
    if (published->task.size != expected_size(asyncio, SW_OBJECT_TASK) ||
        published->task.name != header + asyncio->layout->waiter + SW_TASK_NAME ||
        published->task.coroutine != header + asyncio->layout->waiter + SW_TASK_COROUTINE ||
        published->task.node >= published->task.size ||
        published->interpreter.tasks >= published->interpreter.size ||
        published->thread.tasks >= published->thread.size ||
        published->thread.running_loop >= published->thread.size)
        refuse(asyncio);
}

void sw_asyncio_begin(struct sw_asyncio *asyncio)
{
    if (++asyncio->survey % TYPE_LIFE == 0)
        sw_map_free(&asyncio->types);
    sw_codes_trim(&asyncio->codes);
    sw_notebook_refresh(&asyncio->notebook);
}

/* Its row in `kinds`, or the number of rows. */
static size_t row_of(struct sw_asyncio *asyncio, uint64_t type, const char *name)
{
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    size_t row = 0;
    while (row < SW_COUNT(kinds) && strcmp(name, kinds[row].name) != 0)
        row++;
    if (row == SW_COUNT(kinds))
        return row;
    enum sw_object_kind kind = kinds[row].kind;
    if ((kind == SW_OBJECT_TASK || kind == SW_OBJECT_FUTURE) &&
        sw_cpython_word(&asyncio->heap, type, layout->type.basic_size) !=
            expected_size(asyncio, kind))
        refuse(asyncio);
    /* A class of the program's own may be called `generator` too. */
    bool is_class = sw_cpython_word(&asyncio->heap, type, layout->type.flags) & SW_TYPE_HEAP;
    return is_class && !strchr(name, '.') && kind != SW_OBJECT_FOREIGN_TASK ? SW_COUNT(kinds) : row;
}

/* Its kind, and above that the number of its name; or zero if it is no type. */
static uint64_t describe_type(struct sw_asyncio *asyncio, uint64_t type)
{
    struct sw_cpython_heap *heap = &asyncio->heap;
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    if (!(sw_cpython_flags_of(heap, type) & SW_TYPE_TYPE))
        return 0;
    uint64_t name = 0;
    size_t row = SW_COUNT(kinds);
    for (size_t depth = 0; type && depth < SW_CPYTHON_BASE_LIMIT; depth++) {
        char text[SW_CPYTHON_NAME_SIZE];
        if (!sw_cpython_c_text(heap, sw_cpython_word(heap, type, layout->type.name), text,
                               sizeof text))
            return 0;
        name = depth ? name : sw_strings_add(&asyncio->type_names, sw_name_last_part(text));
        size_t own_row = row_of(asyncio, type, text);
        row = SW_MIN(row, own_row);
        type = sw_cpython_word(heap, type, layout->type.base);
    }
    return name << KIND_BITS | (row < SW_COUNT(kinds) ? kinds[row].kind : SW_OBJECT_OTHER);
}

struct sw_object sw_asyncio_object(struct sw_asyncio *asyncio, uint64_t address)
{
    if (!address)
        return (struct sw_object){0};
    uint64_t type = sw_note_word(&asyncio->notebook, address + asyncio->runtime.layout.object.type);
    uint64_t known = sw_map_get(&asyncio->types, type);
    if (!known && (known = describe_type(asyncio, type)))
        sw_map_put(&asyncio->types, type, known);
    return (struct sw_object){address, known % (1 << KIND_BITS),
                              sw_strings_get(&asyncio->type_names, known >> KIND_BITS)};
}

bool sw_asyncio_is_done(struct sw_asyncio *asyncio, uint64_t future)
{
    uint64_t address = future + asyncio->runtime.layout.object.size + asyncio->layout->done;
    return sw_note(&asyncio->notebook, address, sizeof(int32_t)) != 0;
}

struct sw_code *sw_asyncio_code(struct sw_asyncio *asyncio, uint64_t address)
{
    struct sw_codes *codes = &asyncio->codes;
    struct sw_code *code = sw_codes_get(codes, address);
    if (code && code->confirmed_ns != asyncio->survey) {
        sw_codes_question(codes, code);
        if (!sw_codes_confirm(codes, asyncio->survey))
            code = NULL;
    }
    if (!code && (code = sw_codes_load(codes, address)))
        code->confirmed_ns = asyncio->survey;
    return code;
}
