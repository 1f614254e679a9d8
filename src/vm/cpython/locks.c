#include "vm/locks.h"

#include "vm/cpython/library_waits.h"
#include "vm/cpython/lock_holders.h"
#include "vm/cpython/names.h"
#include "vm/cpython/object_names.h"
#include "vm/cpython/thread_pools.h"
#include "vm/cpython/with_blocks.h"

enum {
    NAMING_BUDGET = 4096,
    NAMING_BUDGET_PER_THREAD = 64,
    HANDLE_SIZE = 72, /* of the struct in which a joiner parks, from 3.13 on */
};

/* The tables are filled when the first wait needs them. */
struct inquiry {
    struct sw_cpython *python;
    struct sw_cpython_heap *heap;
    struct sw_vm_waiter *waiters, *end;
    struct sw_object_names names;
    uint64_t main_frame; /* the oldest of the main thread, which has the script's globals */
    struct sw_map by_id;
    struct sw_lock_holders holders;
    struct sw_map by_thread; /* a Thread, and the address that its joiners wait for */
    bool has_holders, has_threads;
};

static struct sw_cpython_state state_of(struct inquiry *inquiry, const struct sw_vm_waiter *waiter,
                                        bool outermost)
{
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count =
        sw_cpython_states(inquiry->python, &inquiry->heap->memory->reader, waiter->thread, states);
    return count ? states[outermost ? count - 1 : 0] : (struct sw_cpython_state){0};
}

static void list_thread(struct inquiry *inquiry, const struct sw_vm_waiter *waiter)
{
    static const char *const endings[] = {"_tstate_lock", "_handle", "_os_thread_handle"};
    struct sw_cpython_heap *heap = inquiry->heap;
    struct sw_cpython_state state = state_of(inquiry, waiter, true);
    uint64_t thread = state.address ? sw_cpython_thread_object(inquiry->python, &state) : 0;
    uint64_t ending = 0;
    for (size_t i = 0; i < SW_COUNT(endings); i++) {
        uint64_t object = sw_cpython_attribute(heap, thread, endings[i]);
        /* The main thread counts as ended while it waits for the others. */
        if (!i && sw_cpython_is_a(heap, object, "NoneType"))
            return;
        if (!strncmp(sw_cpython_type_name(heap, object).text, "_thread.", strlen("_thread.")))
            ending = sw_cpython_word(heap, object, heap->runtime->layout.object.size);
    }
    if (thread)
        sw_map_put(&inquiry->by_thread, thread, (uintptr_t)waiter);
    if (ending)
        sw_map_put(&inquiry->by_thread, ending, (uintptr_t)waiter);
}

/* `thread` is zero as the interpreter shuts down, when only the address tells. */
static const struct sw_vm_waiter *joined_thread(struct inquiry *inquiry, uint64_t thread,
                                                uint64_t address)
{
    if (!inquiry->has_threads)
        for (const struct sw_vm_waiter *waiter = inquiry->waiters; waiter < inquiry->end; waiter++)
            list_thread(inquiry, waiter);
    inquiry->has_threads = true;
    if (thread || inquiry->python->runtime.layout.minor < 13)
        return sw_map_get_pointer(&inquiry->by_thread, thread ? thread : address);
    for (uint64_t start = address - address % SW_WORD_SIZE; address - start < HANDLE_SIZE;
         start -= SW_WORD_SIZE)
        if (sw_map_get(&inquiry->by_thread, start))
            return sw_map_get_pointer(&inquiry->by_thread, start);
    return NULL;
}

static const struct sw_lock_holder *holder_of(struct inquiry *inquiry, uint64_t lock)
{
    if (!inquiry->has_holders)
        for (const struct sw_vm_waiter *waiter = inquiry->waiters; waiter < inquiry->end; waiter++)
            sw_lock_holders_add(&inquiry->holders, inquiry->python, waiter);
    inquiry->has_holders = true;
    return sw_lock_holders_find(&inquiry->holders, lock);
}

static struct sw_vm_place place_taken(struct inquiry *inquiry, const struct sw_lock_holder *holder)
{
    const struct sw_code *code =
        sw_codes_get(&inquiry->python->codes, holder->thread->stack->frames[holder->frame].code);
    return code ? (struct sw_vm_place){code->function, sw_lines_at(&code->lines, holder->offset)}
                : (struct sw_vm_place){0};
}

/* `frame` is the one that asked for the lock, if there is one. */
static void find_holder(struct inquiry *inquiry, struct sw_vm_waiter *waiter,
                        const struct sw_vm_frame *frame)
{
    const struct sw_lock_holder *holder = holder_of(inquiry, waiter->address);
    if (waiter->kind == SW_WAIT_LOCK) {
        waiter->is_exclusive = frame && (sw_with_is_entering(inquiry->heap, frame) ||
                                         sw_frame_will_release(inquiry->python, frame));
        /* To take one's own Lock again is how one waits for another thread's signal. */
        bool may_be_signal = holder && holder->thread == waiter && !waiter->is_exclusive &&
                             inquiry->end - inquiry->waiters > 1;
        if (holder && !may_be_signal && sw_lock_holder_is_sure(inquiry->python, holder))
            waiter->owner = holder->thread;
    }
    if (holder && waiter->owner && holder->thread == waiter->owner)
        waiter->taken = place_taken(inquiry, holder);
}

/* The state that has the GIL of which the futex is part, where each interpreter can have one. */
static uint64_t state_with_gil(struct inquiry *inquiry, uint64_t futex)
{
    const struct sw_cpython_layout *layout = &inquiry->python->runtime.layout;
    SW_VECTOR_EACH (interpreter, &inquiry->python->census.interpreters) {
        uint64_t gil = interpreter->address + layout->interpreter.gil;
        if (layout->interpreter.gil && futex - gil < layout->gil.size)
            return sw_cpython_word(inquiry->heap, gil, layout->gil.holder);
    }
    return 0;
}

static void explain_gil(struct inquiry *inquiry, struct sw_vm_waiter *waiter)
{
    bool must_match = inquiry->python->census.interpreters.count > 1 &&
                      inquiry->python->runtime.layout.interpreter.gil;
    for (const struct sw_vm_waiter *other = inquiry->waiters; other < inquiry->end; other++)
        if (other->stack->holds_lock && other->kind != SW_WAIT_GIL &&
            (!must_match ||
             state_of(inquiry, other, false).address == state_with_gil(inquiry, waiter->futex)))
            waiter->owner = other;
}

/* A suspended thread parks on its own status. It stays so while any thread that is attached sleeps:
 * that one has either stopped the others, or keeps them waiting for it to stop too. */
static bool explain_suspension(struct inquiry *inquiry, struct sw_vm_waiter *waiter,
                               uint64_t address)
{
    const struct sw_cpython_layout *layout = &inquiry->python->runtime.layout;
    if (!layout->free_threaded || address == waiter->futex)
        return false;
    struct sw_cpython_state state = state_of(inquiry, waiter, false);
    if (address != state.address + layout->thread.status)
        return false;
    waiter->kind = SW_WAIT_WORLD;
    for (const struct sw_vm_waiter *other = inquiry->waiters; other < inquiry->end; other++)
        if (other->stack->holds_lock && other->futex && !other->has_deadline &&
            state_of(inquiry, other, false).interpreter == state.interpreter)
            waiter->owner = other;
    return true;
}

static struct sw_lock_object lock_of(struct inquiry *inquiry, const struct sw_vm_waiter *waiter,
                                     uint64_t address)
{
    struct sw_cpython_scope scope = {0};
    if (address)
        sw_cpython_scope_read(inquiry->heap, waiter->stack->frames->address, &scope);
    struct sw_lock_object lock = sw_lock_in_call(inquiry->heap, &scope, address);
    sw_cpython_scope_free(&scope);
    if (!lock.kind &&
        sw_lock_is_import_lock(inquiry->heap, address, &inquiry->by_id, &lock.owner_id))
        return (struct sw_lock_object){SW_WAIT_IMPORT, address, lock.owner_id};
    return lock;
}

/* The first frame from `index` on that is not a wrapper around a lock, or the count. */
static size_t skip_wrappers(const struct sw_vm_waiter *waiter, size_t index)
{
    while (index < waiter->stack->count &&
           (!waiter->places[index].function ||
            sw_place_is_in(waiter->places[index], "/threading.py", "__enter__") ||
            sw_place_is_in(waiter->places[index], "/threading.py", "wait") ||
            sw_place_is_in(waiter->places[index], "/threading.py", "_acquire_restore")))
        index++;
    return index;
}

/* Searches from the frame at `first`. The names that `threading` has for things help nobody. */
static const char *name_of(struct inquiry *inquiry, const struct sw_vm_waiter *waiter, size_t first)
{
    struct sw_naming_frames frames = {0};
    for (size_t i = first; i < waiter->stack->count && frames.count + 1 < SW_COUNT(frames.all); i++)
        if (waiter->places[i].function && !sw_place_is_in(waiter->places[i], "/threading.py", NULL))
            frames.all[frames.count++] = waiter->stack->frames[i].address;
    if (inquiry->main_frame)
        frames.all[frames.count++] = inquiry->main_frame;
    bool may_deadlock = waiter->owner || waiter->owner_id || waiter->is_exclusive;
    return sw_object_name(&inquiry->names, waiter->address, &frames, may_deadlock);
}

static void explain_sleep(struct inquiry *inquiry, struct sw_vm_waiter *waiter, uint64_t address)
{
    struct sw_lock_object lock = lock_of(inquiry, waiter, address);
    struct sw_library_wait wait = sw_library_wait_of(inquiry->heap, waiter, lock);
    if (!wait.kind)
        wait = (struct sw_library_wait){lock.kind, lock.object, .owner_id = lock.owner_id,
                                        .has_timeout = waiter->has_deadline};
    waiter->kind = wait.kind;
    waiter->address = wait.object;
    waiter->has_deadline = wait.has_timeout;
    waiter->child = wait.child;
    waiter->owner_id = wait.owner_id;
    waiter->owner = sw_map_get_pointer(&inquiry->by_id, wait.owner_id);
    size_t first = skip_wrappers(waiter, wait.depth);
    if (wait.kind == SW_WAIT_THREAD)
        waiter->owner = joined_thread(inquiry, wait.object, address);
    if (wait.kind == SW_WAIT_LOCK || wait.kind == SW_WAIT_RLOCK)
        find_holder(inquiry, waiter,
                    first < waiter->stack->count ? &waiter->stack->frames[first] : NULL);
    char module[SW_CPYTHON_NAME_SIZE];
    if (sw_cpython_text(inquiry->heap, wait.module, module, sizeof module))
        waiter->name = sw_arena_copy_text(inquiry->names.texts, module, strlen(module));
    else if (wait.kind != SW_WAIT_THREAD && wait.kind != SW_WAIT_CHILD &&
             wait.kind != SW_WAIT_IMPORT)
        waiter->name = name_of(inquiry, waiter, first);
}

static void explain_waiter(struct inquiry *inquiry, struct sw_vm_waiter *waiter)
{
    if (waiter->kind == SW_WAIT_GIL) {
        explain_gil(inquiry, waiter);
    } else if (waiter->kind == SW_WAIT_MUTEX || waiter->kind == SW_WAIT_RWLOCK) {
        if (!waiter->name)
            waiter->name = name_of(inquiry, waiter, 0);
    } else if (!waiter->kind && waiter->is_asleep && waiter->id) {
        uint64_t address = waiter->futex ? sw_lock_address(inquiry->heap, waiter->futex) : 0;
        if (!explain_suspension(inquiry, waiter, address) && waiter->stack->count)
            explain_sleep(inquiry, waiter, address);
    }
}

static void explain(struct sw_vm *vm, struct sw_vm_waiter *waiters, size_t count,
                    struct sw_arena *texts)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    struct inquiry inquiry = {
        python,
        &python->heap,
        waiters,
        waiters + count,
        .names = {&python->heap, texts, .budget = NAMING_BUDGET + NAMING_BUDGET_PER_THREAD * count},
    };
    for (const struct sw_vm_waiter *waiter = waiters; waiter < inquiry.end; waiter++) {
        if (waiter->id)
            sw_map_put(&inquiry.by_id, waiter->id, (uintptr_t)waiter);
        if (waiter->thread->is_main && waiter->stack->count)
            inquiry.main_frame = waiter->stack->frames[waiter->stack->count - 1].address;
    }
    for (size_t i = 0; i < count; i++)
        explain_waiter(&inquiry, &waiters[i]);
    sw_thread_pools_explain(inquiry.heap, waiters, count);
    sw_object_names_free(&inquiry.names);
    sw_lock_holders_free(&inquiry.holders);
    sw_map_free(&inquiry.by_id);
    sw_map_free(&inquiry.by_thread);
}

const struct sw_vm_locks sw_cpython_locks = {.explain = explain};
