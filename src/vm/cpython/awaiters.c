#include "vm/cpython/awaiters.h"

#include <string.h>

enum {
    CALLBACK_LIMIT = 64, /* for one task, through all the futures between it and its awaiters */
    RELAY_LIMIT = 8,     /* such futures */
    CELL_LIMIT = 16,
};

/* asyncio's own callbacks that pass a result on. */
static const struct relay {
    const char *function, *via;
} relays[] = {
    {"gather.<locals>._done_callback", "gather"},       {"_wait.<locals>._on_completion", "wait"},
    {"shield.<locals>._inner_done_callback", "shield"}, {"_release_waiter", "wait_for"},
    {"TaskGroup._on_task_done", "TaskGroup"},
};

/* A future that is done when the task is, or may be; and what first ties it to the task. */
struct stage {
    uint64_t future;
    const char *via;
};

struct trace {
    struct sw_asyncio *asyncio;
    struct sw_awaiters *awaiters;
    struct stage stages[RELAY_LIMIT];
    size_t stage_count, callback_count;
};

static uint64_t word(struct trace *trace, uint64_t object, uint64_t offset)
{
    return sw_note_word(&trace->asyncio->notebook, object + offset);
}

static void add_awaiter(struct trace *trace, uint64_t task, const char *via, uint64_t waiter)
{
    struct sw_awaiters *awaiters = trace->awaiters;
    if (awaiters->count == SW_TASK_AWAITER_LIMIT ||
        sw_asyncio_object(trace->asyncio, task).kind != SW_OBJECT_TASK)
        return;
    if (!awaiters->count)
        awaiters->waiter = waiter;
    awaiters->all[awaiters->count++] = (struct sw_vm_awaiter){task, via};
}

static bool add_stage(struct trace *trace, uint64_t future, const char *via)
{
    if (sw_asyncio_object(trace->asyncio, future).kind != SW_OBJECT_FUTURE)
        return false;
    if (trace->stage_count < RELAY_LIMIT)
        trace->stages[trace->stage_count++] = (struct stage){future, via};
    return true;
}

/* What a Python function is a relay for, or NULL. */
static const char *via_of(struct trace *trace, uint64_t function)
{
    struct sw_asyncio *asyncio = trace->asyncio;
    if (sw_asyncio_object(asyncio, function).kind != SW_OBJECT_FUNCTION)
        return NULL;
    const struct sw_code *code =
        sw_asyncio_code(asyncio, word(trace, function, asyncio->runtime.layout.function.code));
    for (size_t i = 0; code && i < SW_COUNT(relays); i++)
        if (!strcmp(code->function->name, relays[i].function) &&
            strstr(code->function->file, "asyncio"))
            return relays[i].via;
    return NULL;
}

static bool is_wakeup(struct trace *trace, uint64_t builtin)
{
    struct sw_asyncio *asyncio = trace->asyncio;
    uint64_t definition = word(trace, builtin, asyncio->runtime.layout.builtin.definition);
    if (asyncio->wakeup_definition)
        return definition == asyncio->wakeup_definition;
    char name[32];
    struct sw_cpython_heap *heap = &asyncio->heap;
    if (!sw_cpython_c_text(heap, sw_cpython_word(heap, definition, 0), name, sizeof name) ||
        strcmp(name, "task_wakeup") != 0)
        return false;
    asyncio->wakeup_definition = definition;
    return true;
}

/* Each relay's closure has one future that is not a task: the one that it completes. */
static void follow_closure(struct trace *trace, uint64_t function, const char *via)
{
    const struct sw_cpython_layout *layout = &trace->asyncio->runtime.layout;
    struct sw_notebook *notebook = &trace->asyncio->notebook;
    uint64_t cells = word(trace, function, layout->function.closure);
    uint64_t count = cells ? word(trace, cells, layout->object.length) : 0;
    for (uint64_t i = SW_MIN(count, CELL_LIMIT); i-- > 0;) {
        size_t noted = notebook->facts.count;
        uint64_t cell = word(trace, cells, layout->object.items + i * SW_WORD_SIZE);
        if (add_stage(trace, word(trace, cell, layout->object.size), via))
            return;
        notebook->facts.count = noted; /* the others, such as counters, keep changing */
    }
}

static bool names_parent(struct sw_asyncio *asyncio, uint64_t key)
{
    char name[32];
    if (!asyncio->parent_key && sw_cpython_text(&asyncio->heap, key, name, sizeof name) &&
        !strcmp(name, "_parent_task"))
        asyncio->parent_key = key;
    return key == asyncio->parent_key;
}

static void follow_task_group(struct trace *trace, uint64_t group, const char *via)
{
    struct sw_asyncio *asyncio = trace->asyncio;
    struct sw_cpython_items items = {0};
    sw_cpython_attributes(&asyncio->cached_heap, group, &items);
    uint64_t slot = 0;
    SW_VECTOR_EACH (item, &items.all)
        slot = names_parent(asyncio, item->key) ? item->slot : slot;
    SW_VECTOR_FREE(&items.all);
    if (slot) {
        add_awaiter(trace, word(trace, slot, 0), via, 0);
        return;
    }
    /* The page was stale, or the name is another interpreter's. */
    asyncio->parent_key = 0;
    asyncio->notebook.has_failed = true;
}

static void follow_callback(struct trace *trace, struct stage stage, uint64_t callback)
{
    struct sw_asyncio *asyncio = trace->asyncio;
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    enum sw_object_kind kind = sw_asyncio_object(asyncio, callback).kind;
    trace->callback_count++;
    if (kind == SW_OBJECT_BUILTIN && is_wakeup(trace, callback))
        add_awaiter(trace, word(trace, callback, layout->builtin.self),
                    stage.via ? stage.via : "await", stage.future);
    uint64_t function = kind == SW_OBJECT_METHOD    ? word(trace, callback, layout->method.function)
                        : kind == SW_OBJECT_PARTIAL ? sw_asyncio_member(asyncio, callback, 0)
                        : kind == SW_OBJECT_FUNCTION ? callback
                                                     : 0;
    const char *via = via_of(trace, function);
    if (!via)
        return;
    via = stage.via ? stage.via : via;
    if (kind == SW_OBJECT_METHOD) {
        follow_task_group(trace, word(trace, callback, layout->method.self), via);
    } else if (kind == SW_OBJECT_PARTIAL) {
        uint64_t arguments = sw_asyncio_member(asyncio, callback, SW_WORD_SIZE);
        add_stage(trace, word(trace, arguments, layout->object.items), via);
    } else {
        follow_closure(trace, function, via);
    }
}

/* A future has room for one callback, and the others are pairs in a list. */
static void follow_future(struct trace *trace, struct stage stage)
{
    struct sw_asyncio *asyncio = trace->asyncio;
    const __typeof__(asyncio->runtime.layout.object) *at = &asyncio->runtime.layout.object;
    follow_callback(trace, stage, sw_asyncio_member(asyncio, stage.future, SW_FUTURE_CALLBACK));
    uint64_t list = sw_asyncio_member(asyncio, stage.future, SW_FUTURE_CALLBACKS);
    uint64_t count = list ? word(trace, list, at->length) : 0;
    uint64_t pairs = count ? word(trace, list, at->list_items) : 0;
    for (uint64_t i = 0; i < count && trace->callback_count < CALLBACK_LIMIT &&
                         trace->awaiters->count < SW_TASK_AWAITER_LIMIT;
         i++)
        follow_callback(trace, stage, word(trace, word(trace, pairs, i * SW_WORD_SIZE), at->items));
}

void sw_awaiters_read(struct sw_asyncio *asyncio, uint64_t task, struct sw_awaiters *awaiters)
{
    struct trace trace = {asyncio, awaiters, {{task, NULL}}, 1, 0};
    awaiters->count = awaiters->waiter = 0;
    for (size_t i = 0; i < trace.stage_count; i++)
        follow_future(&trace, trace.stages[i]);
}
