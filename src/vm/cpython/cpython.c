#include "vm/cpython/cpython.h"

#include "vm/cpython/instance.h"
#include "vm/cpython/stack.h"

#include <stdio.h>

enum {
    /* After so many torn stacks in a row, the thread's state has probably been freed. */
    TORN_STREAK_LIMIT = 32,
};

/* The meaning of the words in a thread's memo. */
enum memo {
    MEMO_STATE, /* zero unless the thread had one state, and the process one interpreter */
    MEMO_INTERPRETER,
    MEMO_PTHREAD,
    MEMO_TORN_STREAK,
};

/* And of those in a recipe. */
enum recipe_word {
    WORD_CURRENT_THREAD,
    WORD_COLLECTOR, /* and the next */
    WORD_INTERPRETERS = WORD_COLLECTOR + 2,
};

static struct sw_vm *find(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                          struct sw_error *refusal)
{
    struct sw_cpython_runtime runtime;
    if (!sw_cpython_runtime_find(&runtime, modules, count, refusal))
        return NULL;
    struct sw_cpython *python = SW_NEW(struct sw_cpython);
    *python = (struct sw_cpython){
        .vm = {.kind = &sw_cpython_kind, .binary = runtime.binary},
        .runtime = runtime,
        .heap = {.runtime = &python->runtime, .memory = memory},
        .census.heap = &python->heap,
        .codes.heap = &python->heap,
        .native.heap = &python->heap,
        .collector.runtime = &python->runtime,
        .threading_key.text = "threading",
        .active_key.text = "_active",
        .name_key.text = runtime.layout.major == 2 ? "_Thread__name" : "_name",
    };
    (void)snprintf(python->vm.description, sizeof python->vm.description, "CPython %d.%d.%u%s",
                   runtime.layout.major, runtime.layout.minor, runtime.micro,
                   runtime.layout.free_threaded ? " free-threaded" : "");
    return &python->vm;
}

static void close_vm(struct sw_vm *vm)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    sw_census_free(&python->census);
    sw_codes_free(&python->codes);
    sw_cpython_index_free(&python->active);
    free(python);
}

/* A freed state keeps its ids but has no frames, so only a busy one is taken on trust. */
static bool recall_state(struct sw_cpython *python, struct sw_reader *live, const uint64_t *memo,
                         struct sw_cpython_state *state)
{
    const struct sw_cpython_layout *layout = &python->runtime.layout;
    if (!sw_cpython_read_state(layout, live, memo[MEMO_STATE], state) ||
        state->interpreter != memo[MEMO_INTERPRETER] || state->pthread != memo[MEMO_PTHREAD] ||
        !sw_cpython_state_is_busy(layout, state))
        return false;
    /* An attached thread is not inside some new interpreter, which spares us a page. */
    return state->attached ||
           sw_read_word(live, python->runtime.interpreters) == state->interpreter;
}

size_t sw_cpython_states(struct sw_cpython *python, struct sw_reader *live,
                         struct sw_vm_thread *thread,
                         struct sw_cpython_state states[SW_STATES_PER_THREAD])
{
    if (recall_state(python, live, thread->memo, states))
        return 1;
    /* If the process has ended, what we remember is still needed for samples that await replay. */
    if (!sw_read(live, python->runtime.interpreters, &(uint32_t){0}, sizeof(uint32_t)))
        return 0;
    size_t count = sw_census_find(&python->census, live, thread, states);
    thread->memo[MEMO_STATE] = 0;
    if (count == 1 && python->census.interpreters.count == 1) {
        thread->memo[MEMO_STATE] = states->address;
        thread->memo[MEMO_INTERPRETER] = states->interpreter;
        thread->memo[MEMO_PTHREAD] = states->pthread;
    }
    return count;
}

static enum sw_vm_copy copy(struct sw_vm *vm, struct sw_reader *live, struct sw_vm_thread *thread,
                            bool moving, struct sw_vm_stack *stack)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    stack->count = stack->cut_at = stack->collector_at = 0;
    stack->holds_lock = false;
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count = sw_cpython_states(python, live, thread, states);
    if (!count)
        return SW_VM_FOREIGN;

    uint64_t current = python->runtime.current_thread;
    uint64_t holder = current ? sw_read_word(live, current) : 0;
    for (size_t i = 0; i < count; i++)
        stack->holds_lock |= states[i].attached || states[i].address == holder;

    if (sw_cpython_stack_copy(&python->codes, live, states, count, moving, stack)) {
        thread->memo[MEMO_TORN_STREAK] = 0;
        if (stack->asks_for_collector)
            stack->collector_at = sw_cpython_collector_at(&python->collector, live, states, stack);
        return SW_VM_COPIED;
    }
    if (++thread->memo[MEMO_TORN_STREAK] % TORN_STREAK_LIMIT == 0) {
        thread->memo[MEMO_STATE] = 0;
        sw_census_distrust(&python->census);
    }
    return SW_VM_TORN;
}

static bool resolve(struct sw_vm *vm, const struct sw_vm_stack *stack, uint64_t now_ns,
                    struct sw_vm_place *places)
{
    return sw_cpython_stack_resolve(&sw_cpython_of(vm)->codes, stack, now_ns, places);
}

/* Keeps the latest few, since a thread may go back and forth between interpreters. */
static void add_root(struct sw_recipe *recipe, uint64_t state)
{
    size_t at = 0;
    while (at + 1 < SW_RECIPE_ROOTS && recipe->roots[at] != state)
        at++;
    if (recipe->roots[at] == state)
        return;
    for (; at; at--)
        recipe->roots[at] = recipe->roots[at - 1];
    recipe->roots[0] = state;
}

static void write_recipe(struct sw_vm *vm, struct sw_vm_thread *thread, struct sw_recipe *recipe)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    bool is_new = recipe->kind != SW_RECIPE_CPYTHON;
    if (is_new) {
        memset(recipe->roots, 0, sizeof recipe->roots);
        recipe->layout = python->runtime.layout;
        recipe->words[WORD_CURRENT_THREAD] = python->runtime.current_thread;
        recipe->words[WORD_INTERPRETERS] = python->runtime.interpreters;
        recipe->kind = SW_RECIPE_CPYTHON;
    } else if (thread->memo[MEMO_STATE] && thread->memo[MEMO_STATE] == recipe->roots[0]) {
        return;
    }
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count = sw_cpython_states(python, &python->heap.memory->reader, thread, states);
    if (count && recipe->wants_collector)
        sw_cpython_collector_words(&python->collector, states->interpreter,
                                   &recipe->words[WORD_COLLECTOR]);
    while (count-- > 0)
        add_root(recipe, states[count].address);
}

static bool is_lock(struct sw_vm *vm, uint64_t address)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    const struct sw_cpython_layout *layout = &python->runtime.layout;
    if (!layout->gil.size)
        return sw_cpython_is_static_lock(&python->native, address);
    if (python->runtime.gil)
        return address - python->runtime.gil < layout->gil.size;
    if (!python->census.interpreters.count)
        sw_census_list_interpreters(&python->census, &python->heap.memory->reader);
    SW_VECTOR_EACH (interpreter, &python->census.interpreters)
        if (address - (interpreter->address + layout->interpreter.gil) < layout->gil.size)
            return true;
    return false;
}

static pid_t last_holder(struct sw_vm *vm)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    const struct sw_cpython_layout *layout = &python->runtime.layout;
    const struct sw_census *census = &python->census;
    uint64_t holder = python->runtime.current_thread;
    if (python->runtime.gil)
        holder = python->runtime.gil + layout->gil.holder;
    else if (layout->interpreter.gil && census->interpreters.count) /* the main one is the oldest */
        holder = census->interpreters.items[census->interpreters.count - 1].address +
                 layout->interpreter.gil + layout->gil.holder;
    uint64_t state = holder ? sw_read_word(&python->heap.memory->reader, holder) : 0;
    size_t number = sw_map_get(&census->by_address, state);
    return number ? census->entries.items[number - 1].owner : 0;
}

static bool is_evaluator(struct sw_vm *vm, uint64_t address)
{
    return sw_cpython_is_evaluator(&sw_cpython_of(vm)->native, address);
}

static bool is_collector(struct sw_vm *vm, uint64_t address)
{
    return sw_cpython_is_collector(&sw_cpython_of(vm)->collector, address);
}

/* Python 3 hashes an int modulo a Mersenne prime, which an address exceeds only with 32 bits. */
static uint64_t hash_of_id(const struct sw_cpython_layout *layout, uint64_t id)
{
    return layout->major == 2 ? id : id % ((UINT64_C(1) << SW_BY_WORD(61, 31)) - 1);
}

/* threading._active maps each pthread_t to its Thread. */
uint64_t sw_cpython_thread_object(struct sw_cpython *python, const struct sw_cpython_state *state)
{
    struct sw_cpython_heap *heap = &python->heap;
    const struct sw_cpython_layout *layout = &python->runtime.layout;
    struct sw_reader *reader = &heap->memory->reader;
    uint64_t hash = hash_of_id(layout, state->pthread);
    uint64_t known = state->interpreter == python->active_interpreter
                         ? sw_cpython_index_get(heap, &python->active, hash)
                         : 0;
    if (known)
        return known;
    uint64_t modules = sw_read_word(reader, state->interpreter + layout->interpreter.modules);
    uint64_t threading = sw_cpython_dict_get_by_key(heap, modules, &python->threading_key);
    uint64_t active = sw_cpython_attribute_by_key(heap, threading, &python->active_key);
    sw_cpython_index_fill(heap, active, &python->active);
    python->active_interpreter = state->interpreter;
    return sw_cpython_index_get(heap, &python->active, hash);
}

static bool thread_name(struct sw_vm *vm, struct sw_vm_thread *thread, char *name, size_t size)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count = sw_cpython_states(python, &python->heap.memory->reader, thread, states);
    if (!count)
        return false;
    uint64_t object = sw_cpython_thread_object(python, &states[count - 1]);
    uint64_t text = sw_cpython_attribute_by_key(&python->heap, object, &python->name_key);
    return sw_cpython_text(&python->heap, text, name, size);
}

static uint64_t thread_id(struct sw_vm *vm, struct sw_vm_thread *thread)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count = sw_cpython_states(python, &python->heap.memory->reader, thread, states);
    return count ? states[count - 1].pthread : 0;
}

const struct sw_vm_kind sw_cpython_kind = {
    .find = find,
    .close = close_vm,
    .copy = copy,
    .resolve = resolve,
    .write_recipe = write_recipe,
    .is_lock = is_lock,
    .last_holder = last_holder,
    .is_evaluator = is_evaluator,
    .is_collector = is_collector,
    .thread_name = thread_name,
    .thread_id = thread_id,
    .role = sw_cpython_role,
    .values = &sw_cpython_values,
    .locks = &sw_cpython_locks,
    .tasks = &sw_cpython_tasks,
};
