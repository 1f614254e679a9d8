#include "vm/cpython/census.h"

enum {
    UNSETTLED_PER_LOOKUP = 8,
    FEW_STATES = 8,
    /* Reading everything afresh drops freed states, and mends what a changing list hid from us. */
    BASE_CREDIT = 256,
    CREDIT_PER_STATE = 8,
};

static const struct sw_cpython_layout *layout_of(const struct sw_census *census)
{
    return &census->heap->runtime->layout;
}

static pid_t read_tid(struct sw_reader *reader, uint64_t pthread, uint32_t offset)
{
    pid_t tid;
    return pthread && offset && sw_read(reader, pthread + offset, &tid, sizeof tid) ? tid : 0;
}

static bool is_same(const struct sw_cpython_state *a, const struct sw_cpython_state *b)
{
    return a->interpreter == b->interpreter && a->pthread == b->pthread && a->tid == b->tid &&
           a->serial == b->serial;
}

/* Returns whether the state was known already, and with it all the older ones. */
static bool record(struct sw_census *census, struct sw_reader *reader,
                   const struct sw_cpython_state *state)
{
    const struct sw_cpython_layout *layout = layout_of(census);
    size_t index = sw_map_get(&census->by_address, state->address);
    if (!index) {
        SW_VECTOR_PUSH(&census->entries, {.owner = 0});
        index = census->entries.count;
        sw_map_put(&census->by_address, state->address, index);
    }
    struct sw_census_entry *entry = &census->entries.items[index - 1];
    bool same = is_same(&entry->state, state);
    pid_t owner = same ? entry->owner : state->tid;
    if (!layout->thread.tid)
        owner = read_tid(reader, state->pthread, census->tid_offset);
    same = same && owner == entry->owner;
    /* Without serial numbers, a state may have been freed and made again at the same address. */
    bool known = same && (layout->thread.serial || entry->state.next == state->next);
    bool is_settled = (same && entry->is_settled) || sw_cpython_state_is_busy(layout, state);
    *entry = (struct sw_census_entry){*state, owner, is_settled};
    return known;
}

void sw_census_list_interpreters(struct sw_census *census, struct sw_reader *reader)
{
    const struct sw_cpython_layout *layout = layout_of(census);
    size_t old_count = census->interpreters.count;
    size_t count = 0;
    uint64_t address = sw_read_word(reader, census->heap->runtime->interpreters);
    for (; address && count < SW_CPYTHON_INTERPRETER_LIMIT; count++) {
        SW_VECTOR_RESERVE(&census->interpreters, count + 1);
        struct sw_census_interpreter *interpreter = &census->interpreters.items[count];
        if (count >= old_count || interpreter->address != address)
            sw_census_distrust(census);
        interpreter->address = address;
        interpreter->first_state = sw_read_word(reader, address + layout->interpreter.threads);
        address = sw_read_word(reader, address + layout->interpreter.next);
    }
    if (count != old_count)
        sw_census_distrust(census);
    census->interpreters.count = count;
}

/* Only the head goes through `live`, which would otherwise prefetch the whole list for ever. */
static void read_new_states(struct sw_census *census, struct sw_reader *live,
                            const struct sw_census_interpreter *interpreter)
{
    struct sw_reader *reader = live;
    struct sw_cpython_state state = {.next = interpreter->first_state};
    for (size_t step = 0;
         step < SW_CPYTHON_STATE_LIMIT && census->entries.count < SW_CPYTHON_STATE_LIMIT; step++) {
        if (!sw_cpython_read_state(layout_of(census), reader, state.next, &state) ||
            state.interpreter != interpreter->address) {
            /* The list changed under us, and may have unknown states beyond this point. */
            if (state.next)
                census->credit = SW_MIN(census->credit, census->entries.count / 64 + 1);
            return;
        }
        if (record(census, reader, &state))
            return;
        reader = &census->heap->memory->reader;
    }
}

static void refresh(struct sw_census *census, struct sw_reader *live)
{
    sw_census_list_interpreters(census, live);
    bool afresh = !census->credit;
    if (afresh) {
        census->entries.count = 0;
        sw_map_free(&census->by_address);
        census->has_tried_pthreads = false;
        census->credit = SIZE_MAX;
    }
    SW_VECTOR_EACH (interpreter, &census->interpreters)
        read_new_states(census, live, interpreter);
    if (census->credit == SIZE_MAX)
        census->credit = BASE_CREDIT + CREDIT_PER_STATE * census->entries.count;
    else if (census->credit)
        census->credit--;
}

/* A new thread's state is made by its parent, and gets its true owner when the thread starts. */
static void reread_unsettled(struct sw_census *census)
{
    struct sw_reader *reader = &census->heap->memory->reader;
    size_t count = census->entries.count;
    for (size_t step = 0, reads = 0; step < count && reads < UNSETTLED_PER_LOOKUP; step++) {
        census->next_unsettled =
            census->next_unsettled + 1 < count ? census->next_unsettled + 1 : 0;
        struct sw_census_entry *entry = &census->entries.items[census->next_unsettled];
        if (entry->is_settled)
            continue;
        reads++;
        struct sw_cpython_state state;
        if (sw_cpython_read_state(layout_of(census), reader, entry->state.address, &state) &&
            state.interpreter == entry->state.interpreter)
            record(census, reader, &state);
        else
            *entry = (struct sw_census_entry){{.address = entry->state.address}, 0, true};
    }
}

/* Where the C library does not say where it keeps a thread's id, we look for one that we know. */
static void learn_tid_offset(struct sw_census *census, pid_t tid)
{
    static const uint32_t offsets[] = {SW_PTHREAD_TID, SW_MUSL_TIDS};
    struct sw_reader *reader = &census->heap->memory->reader;
    census->tid_offset = census->heap->runtime->tid_offset;
    for (size_t i = 0; i < SW_COUNT(offsets); i++)
        SW_VECTOR_EACH (entry, &census->entries)
            if (!census->tid_offset && read_tid(reader, entry->state.pthread, offsets[i]) == tid)
                census->tid_offset = offsets[i];
}

/* This also finds the one thread of a forked child, whose state may still have the parent's id. */
static void ask_pthreads(struct sw_census *census, const struct sw_vm_thread *thread)
{
    bool may_have_forked = thread->is_main && !census->has_tried_pthreads;
    if (!may_have_forked && (layout_of(census)->thread.tid || census->tid_offset))
        return;
    /* The kernel writes a child's id only when it first runs, so while it is cheap we ask again. */
    census->has_tried_pthreads |= thread->is_main && census->entries.count > FEW_STATES;
    if (!census->tid_offset)
        learn_tid_offset(census, thread->tid);
    SW_VECTOR_EACH (entry, &census->entries) {
        pid_t tid =
            read_tid(&census->heap->memory->reader, entry->state.pthread, census->tid_offset);
        if (tid == thread->tid || !layout_of(census)->thread.tid)
            entry->owner = tid;
    }
}

/* The oldest of a state's stack anchors, or zero. */
static uint64_t stack_position(const struct sw_census *census, struct sw_reader *live,
                               const struct sw_cpython_state *state)
{
    struct sw_vm_frame ends[2];
    struct sw_vm_stack stack = {.frames = ends, .capacity = SW_COUNT(ends)};
    struct sw_cpython_walk walk = {.layout = layout_of(census), .reader = live, .stack = &stack};
    if (walk.layout->chain == SW_CHAIN_OBJECTS || !sw_cpython_walk_state(&walk, state))
        return 0;
    sw_cpython_walk_finish(&walk);
    return stack.count ? ends[stack.count - 1].anchor : 0;
}

/* A thread's struct pthread is at the top of its stack, and the main stack is above them all. */
static bool is_on_stack_of(const struct sw_census *census, uint64_t address,
                           const struct sw_vm_thread *thread)
{
    uint64_t nearest = UINT64_MAX;
    SW_VECTOR_EACH (entry, &census->entries)
        if (entry->state.pthread > address)
            nearest = SW_MIN(nearest, entry->state.pthread);
    SW_VECTOR_EACH (entry, &census->entries)
        if (entry->state.pthread == nearest && entry->owner == thread->tid)
            return true;
    return nearest == UINT64_MAX && thread->is_main;
}

/* Before 3.13, any thread that enters a subinterpreter may borrow the state at its head. */
static bool may_be_borrowed(const struct sw_census *census, const struct sw_census_entry *entry)
{
    if (!layout_of(census)->cframe.previous)
        return false;
    for (size_t i = 0; i + 1 < census->interpreters.count; i++)
        if (census->interpreters.items[i].first_state == entry->state.address)
            return true;
    return false;
}

/* Lower is newer. Without anchors, newer interpreters are taken to run inside older ones. */
static uint64_t rank(const struct sw_census *census, struct sw_reader *live,
                     const struct sw_cpython_state *state)
{
    if (layout_of(census)->chain != SW_CHAIN_OBJECTS)
        return stack_position(census, live, state);
    if (state->address == sw_read_word(live, census->heap->runtime->current_thread))
        return 0;
    size_t index = 0;
    while (index < census->interpreters.count &&
           census->interpreters.items[index].address != state->interpreter)
        index++;
    return index + 1;
}

static void sort_states(const struct sw_census *census, struct sw_reader *live,
                        struct sw_cpython_state *states, size_t count)
{
    uint64_t ranks[SW_STATES_PER_THREAD];
    for (size_t i = 0; count > 1 && i < count; i++) {
        struct sw_cpython_state state = states[i];
        uint64_t own = rank(census, live, &state);
        size_t at = i;
        for (; at && ranks[at - 1] > own; at--) {
            ranks[at] = ranks[at - 1];
            states[at] = states[at - 1];
        }
        ranks[at] = own;
        states[at] = state;
    }
}

/* Returns how many busy states the thread has. If none, `idle` may get one that is not. */
static size_t collect(struct sw_census *census, struct sw_reader *live,
                      const struct sw_vm_thread *thread, struct sw_cpython_state *states,
                      struct sw_cpython_state *idle)
{
    const struct sw_cpython_layout *layout = layout_of(census);
    uint64_t current = census->heap->runtime->current_thread;
    size_t count = 0;
    SW_VECTOR_EACH (entry, &census->entries) {
        bool is_ours = entry->owner == thread->tid;
        bool is_loose = census->interpreters.count > 1 && may_be_borrowed(census, entry);
        if (!is_ours && !is_loose)
            continue;
        struct sw_cpython_state state;
        if (!sw_cpython_read_state(layout, live, entry->state.address, &state) ||
            !is_same(&state, &entry->state)) {
            entry->owner = 0;
            entry->is_settled = false;
            entry->state.pthread = 0;
            continue;
        }
        if (!sw_cpython_state_is_busy(layout, &state)) {
            if (is_ours && (!idle->address || state.attached ||
                            (current && sw_read_word(live, current) == state.address)))
                *idle = state;
            continue;
        }
        entry->is_settled = true;
        if (count < SW_STATES_PER_THREAD &&
            (!is_loose || is_on_stack_of(census, state.top, thread)))
            states[count++] = state;
    }
    return count;
}

size_t sw_census_find(struct sw_census *census, struct sw_reader *live,
                      const struct sw_vm_thread *thread,
                      struct sw_cpython_state states[SW_STATES_PER_THREAD])
{
    refresh(census, live);
    struct sw_cpython_state idle = {0};
    size_t count = collect(census, live, thread, states, &idle);
    if (!count) {
        reread_unsettled(census);
        if (!idle.address)
            ask_pthreads(census, thread);
        count = collect(census, live, thread, states, &idle);
    }
    sort_states(census, live, states, count);
    if (!count && idle.address)
        states[count++] = idle;
    return count;
}

void sw_census_free(struct sw_census *census)
{
    SW_VECTOR_FREE(&census->interpreters);
    SW_VECTOR_FREE(&census->entries);
    sw_map_free(&census->by_address);
}
