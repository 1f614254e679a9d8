#include "vm/cpython/task_list.h"

#include "base/sort.h"
#include "base/text.h"
#include "walk/cpython_frames.h"

enum {
    SET_TRIES = 3,
    STEPS_BACK_LIMIT = 4096,
};

/* The sets in which an interpreter keeps its tasks: from 3.14 on, only those written in Python. */
struct registry {
    uint64_t weak, eager;
};

/* One search of one process. */
struct search {
    struct sw_task_list *list;
    struct sw_asyncio *asyncio;
    struct sw_vm_survey *survey;
};

static uint64_t module_of(struct sw_asyncio *asyncio, uint64_t interpreter, const char *name)
{
    struct sw_cpython_heap *heap = &asyncio->cached_heap;
    uint64_t modules =
        sw_cpython_word(heap, interpreter, asyncio->runtime.layout.interpreter.modules);
    return sw_cpython_dict_get(heap, modules, name);
}

static const struct registry *registry_of(struct search *search, uint64_t interpreter)
{
    struct sw_cpython_heap *heap = &search->asyncio->cached_heap;
    struct registry *registry = sw_map_get_pointer(&search->list->registries, interpreter);
    if (!registry) {
        registry = SW_NEW(struct registry);
        sw_map_put(&search->list->registries, interpreter, (uintptr_t)registry);
    }
    if (sw_cpython_is_a(heap, registry->weak, "set"))
        return registry;
    uint64_t module = module_of(search->asyncio, interpreter, "asyncio.tasks");
    uint64_t weak_set = sw_cpython_attribute(heap, module, "_scheduled_tasks");
    weak_set = weak_set ? weak_set : sw_cpython_attribute(heap, module, "_all_tasks");
    *registry = (struct registry){sw_cpython_attribute(heap, weak_set, "data"),
                                  sw_cpython_attribute(heap, module, "_eager_tasks")};
    return registry;
}

/* A set that grows or sheds its dead entries gets a new table. */
static void add_set(struct search *search, uint64_t set)
{
    struct sw_cpython_heap *heap = &search->asyncio->heap;
    uint32_t at = heap->runtime->layout.set.table;
    sw_cpython_objects *tasks = &search->list->tasks;
    size_t start = tasks->count;
    for (int tries = 0; set && start <= SW_TASK_LIMIT && tries < SET_TRIES; tries++) {
        uint64_t table = sw_cpython_word(heap, set, at);
        tasks->count = start;
        sw_cpython_set_elements(heap, set, SW_TASK_LIMIT + 1 - start, tasks);
        if (table == sw_cpython_word(heap, set, at))
            break;
    }
}

static void add_registry(struct search *search, const struct registry *registry)
{
    struct sw_cpython_heap *heap = &search->asyncio->cached_heap;
    sw_cpython_objects *tasks = &search->list->tasks;
    size_t start = tasks->count;
    add_set(search, registry->weak);
    if (tasks->count > start)
        sw_sort_by_key(tasks->items + start, tasks->count - start, sizeof *tasks->items);
    sw_notebook_refresh(&search->asyncio->notebook);
    for (size_t i = start; i < tasks->count; i++)
        tasks->items[i] =
            sw_cpython_word(heap, tasks->items[i], heap->runtime->layout.object.referent);
    add_set(search, registry->eager);
}

/* A node that has left the ring no longer points back at the one that led to it, and then we step
 * back to one that is still there. */
static void add_ring(struct search *search, uint64_t head)
{
    struct sw_notebook *notebook = &search->asyncio->notebook;
    uint64_t offset = search->asyncio->published.task.node;
    sw_cpython_objects *tasks = &search->list->tasks;
    size_t start = tasks->count;
    uint64_t last = head;
    for (size_t steps_back = 0; tasks->count <= SW_TASK_LIMIT && steps_back < STEPS_BACK_LIMIT;) {
        uint64_t next = sw_read_word(&notebook->cached.reader, last);
        if (next == head || (!next && last == head))
            return;
        if (next && sw_read_word(&notebook->cached.reader, next + SW_WORD_SIZE) == last) {
            SW_VECTOR_PUSH(tasks, next - offset);
            last = next;
            continue;
        }
        steps_back++;
        sw_notebook_refresh(notebook);
        tasks->count -= tasks->count > start;
        last = tasks->count > start ? tasks->items[tasks->count - 1] + offset : head;
    }
}

static uint64_t running_loop(const struct search *search, uint64_t state)
{
    struct sw_asyncio *asyncio = search->asyncio;
    struct sw_cpython_heap *heap = &asyncio->cached_heap;
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    enum sw_loop_slot slot = asyncio->layout->loop_slot;
    if (slot == SW_LOOP_PUBLISHED)
        return sw_cpython_word(heap, state, (int64_t)asyncio->published.thread.running_loop);
    if (slot == SW_LOOP_AFTER_STATE)
        return sw_cpython_word(heap, state, layout->thread.size);
    uint64_t value = sw_cpython_dict_get(heap, sw_cpython_word(heap, state, layout->thread.dict),
                                         "__asyncio_running_event_loop__");
    if (slot == SW_LOOP_IN_DICT)
        return value;
    /* A fork inherits the holder. */
    pid_t pid = (pid_t)sw_cpython_word(heap, value, layout->object.size + SW_WORD_SIZE);
    return pid == search->list->pid ? sw_cpython_word(heap, value, layout->object.size) : 0;
}

/* After a fork, some versions go on knowing the one thread by its parent's id. */
static pid_t tid_of(struct sw_asyncio *asyncio, const struct sw_cpython_state *state)
{
    uint32_t offset = asyncio->runtime.tid_offset;
    pid_t tid = offset ? (pid_t)sw_cpython_word(&asyncio->cached_heap, state->pthread, offset) : 0;
    return tid > 0 ? tid : state->tid;
}

/* Returns whether the thread runs a loop. */
static bool add_loop(struct search *search, const struct sw_cpython_state *state)
{
    struct sw_object loop =
        sw_asyncio_object(search->asyncio, running_loop(search, state->address));
    sw_notebook_clear(&search->asyncio->notebook);
    pid_t tid = loop.kind == SW_OBJECT_OTHER ? tid_of(search->asyncio, state) : 0;
    if (tid <= 0)
        return false;
    uint64_t steps = state->address + search->asyncio->runtime.layout.thread.context_version;
    SW_VECTOR_PUSH(&search->list->loops, (struct sw_running_loop){tid, {steps, UINT64_MAX}});
    sw_map_put(&search->list->by_loop, loop.address, search->list->loops.count);
    SW_VECTOR_PUSH(&search->survey->loop_threads, tid);
    return true;
}

/* A task is in the ring of the thread that made it, which need not be the one that runs it. */
static void search_interpreter(struct search *search, uint64_t interpreter)
{
    struct sw_asyncio *asyncio = search->asyncio;
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    struct sw_reader *reader = &asyncio->notebook.cached.reader;
    bool has_rings = asyncio->layout->loop_slot == SW_LOOP_PUBLISHED;
    sw_cpython_objects states = {0};
    bool has_loop = false;
    struct sw_cpython_state state = {
        .next = sw_read_word(reader, interpreter + layout->interpreter.threads)};
    while (states.count < SW_CPYTHON_STATE_LIMIT &&
           sw_cpython_read_state(layout, reader, state.next, &state) &&
           state.interpreter == interpreter) {
        SW_VECTOR_PUSH(&states, state.address);
        has_loop |= add_loop(search, &state);
    }
    if (has_loop && has_rings) {
        SW_VECTOR_EACH (address, &states)
            add_ring(search, *address + asyncio->published.thread.tasks);
        add_ring(search, interpreter + asyncio->published.interpreter.tasks);
    }
    if (has_loop)
        add_registry(search, registry_of(search, interpreter));
    SW_VECTOR_FREE(&states);
}

void sw_task_list_fill(struct sw_task_list *list, struct sw_asyncio *asyncio,
                       struct sw_vm_survey *survey)
{
    struct search search = {list, asyncio, survey};
    struct sw_reader *reader = &asyncio->notebook.cached.reader;
    list->tasks.count = list->loops.count = 0;
    sw_map_free(&list->by_loop);
    uint64_t interpreter = sw_read_word(reader, asyncio->runtime.interpreters);
    for (size_t i = 0; interpreter && i < SW_CPYTHON_INTERPRETER_LIMIT; i++) {
        if (asyncio->is_introduced)
            search_interpreter(&search, interpreter);
        else if (module_of(asyncio, interpreter, "_asyncio"))
            survey->wanted_library = "_asyncio.";
        interpreter = sw_read_word(reader, interpreter + asyncio->runtime.layout.interpreter.next);
    }
    if (list->tasks.count > SW_TASK_LIMIT) {
        list->tasks.count = SW_TASK_LIMIT;
        sw_fail(&survey->problem, "it has more than %s tasks, and the rest are left out",
                sw_text_number(SW_TASK_LIMIT).text);
    }
    if (list->tasks.count)
        sw_sort_by_key(list->tasks.items, list->tasks.count, sizeof *list->tasks.items);
}

void sw_task_list_free(struct sw_task_list *list)
{
    SW_MAP_EACH (entry, &list->registries)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&list->registries);
    sw_map_free(&list->by_loop);
    SW_VECTOR_FREE(&list->loops);
    SW_VECTOR_FREE(&list->tasks);
}
