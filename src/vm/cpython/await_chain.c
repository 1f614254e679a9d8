#include "vm/cpython/await_chain.h"

#include "vm/cpython/awaiters.h"
#include "vm/cpython/integers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    NAME_SIZE = 128,
    WRAPPER_LIMIT = 8,           /* in a row */
    RESUME_AFTER_YIELD_FROM = 2, /* the least argument of a RESUME that follows one, or an await */
};

struct draft {
    struct sw_asyncio *asyncio;
    struct sw_chain chain;
    struct sw_awaiters awaiters;
    char name[NAME_SIZE];
    struct sw_vm_place places[SW_TASK_FRAME_LIMIT];
};

static void note_bytes(struct sw_notebook *notebook, uint64_t address, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t))
        sw_note(notebook, address + done, SW_MIN(size - done, sizeof(uint64_t)));
}

/* From 3.12 on, a task that has no name of its own keeps only its number. */
static bool read_name(struct draft *draft, uint64_t address)
{
    struct sw_asyncio *asyncio = draft->asyncio;
    enum sw_object_kind kind = sw_asyncio_object(asyncio, address).kind;
    int64_t number;
    if (kind == SW_OBJECT_INT && sw_cpython_int(&asyncio->cached_heap, address, &number)) {
        sw_note(&asyncio->notebook, address + asyncio->runtime.layout.object.digits,
                sizeof(uint32_t));
        return snprintf(draft->name, sizeof draft->name, "Task-%" PRId64, number) > 0;
    }
    struct sw_cpython_string text = {.address = address, .limit = sizeof draft->name};
    bool is_read =
        kind == SW_OBJECT_TEXT && sw_cpython_strings_read(&asyncio->cached_heap, &text, 1);
    if (is_read) {
        sw_cpython_string_to_utf8(&text, draft->name, sizeof draft->name);
        sw_note_word(&asyncio->notebook, address + asyncio->runtime.layout.text.length);
        note_bytes(&asyncio->notebook, text.data_address, text.length * text.width);
    }
    sw_cpython_strings_free(&text, 1);
    return is_read || !address;
}

/* The line on which a suspended frame stands, or -1. */
static int line_of(struct sw_asyncio *asyncio, uint64_t frame, struct sw_code *code,
                   uint64_t position)
{
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    int64_t offset = (int64_t)(position - code->address - layout->code.bytecode);
    uint32_t copy_id =
        layout->frame.copy_id
            ? sw_note(&asyncio->notebook, frame + layout->frame.copy_id, sizeof copy_id)
            : 0;
    if (copy_id)
        offset = sw_codes_offset_in_copy(&asyncio->codes, code, copy_id, offset);
    if (offset < 0 || (uint64_t)offset / 2 >= code->header.unit_count)
        return -1;
    return sw_lines_at(&code->lines, (uint32_t)offset);
}

/* The object that a frame awaits, which is at the top of its stack; or zero. */
static uint64_t awaited_by_frame(struct sw_asyncio *asyncio, uint64_t frame,
                                 const struct sw_code *code)
{
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    struct sw_notebook *notebook = &asyncio->notebook;
    uint64_t slots = frame + layout->frame.locals;
    uint64_t count =
        layout->frame.stack_top
            ? sw_note(notebook, frame + layout->frame.stack_top, sizeof(int32_t))
            : (sw_note_word(notebook, frame + layout->scope.stack_end) - slots) / SW_WORD_SIZE;
    uint64_t slot = count - asyncio->layout->awaited_depth;
    if (slot - (uint64_t)code->header.local_count >= (uint64_t)code->header.stack_size)
        return 0;
    return sw_note_word(notebook, slots + slot * SW_WORD_SIZE) & ~(uint64_t)SW_REFERENCE_TAG_MASK;
}

enum link {
    LINK_TORN,
    LINK_LAST,
    LINK_AWAITS,
    LINK_FINISHED,
};

/* Adds a coroutine's place. If it awaits something, that becomes `*object`. */
static enum link read_coroutine(struct draft *draft, uint64_t *object)
{
    struct sw_asyncio *asyncio = draft->asyncio;
    struct sw_notebook *notebook = &asyncio->notebook;
    const struct sw_cpython_layout *layout = &asyncio->runtime.layout;
    const __typeof__(layout->generator) *at = &layout->generator;
    struct sw_vm_task *task = &draft->chain.task;
    int8_t state = (int8_t)sw_note(notebook, *object + at->state, 1);
    if (state > at->executing)
        return LINK_FINISHED;
    uint64_t frame = *object + at->frame;
    struct sw_code *code =
        sw_asyncio_code(asyncio, sw_note_word(notebook, frame + layout->frame.code) &
                                     ~(uint64_t)SW_REFERENCE_TAG_MASK);
    if (!code || !code->is_generator || state < at->created)
        return LINK_TORN;
    struct sw_vm_place *place = &draft->places[task->place_count++];
    *place = (struct sw_vm_place){code->function, code->header.first_line};
    if (state == at->executing)
        task->phase = SW_PHASE_RUNNING;
    if (state == at->created || state == at->executing)
        return LINK_LAST;

    uint64_t position = sw_note_word(notebook, frame + layout->frame.position);
    place->line = line_of(asyncio, frame, code, position);
    if (place->line < 0)
        return LINK_TORN;
    /* Before 3.13, only the argument of the next instruction tells an await from a yield. */
    if (at->delegating ? state < at->delegating
                       : sw_note(notebook, position + 3, 1) < RESUME_AFTER_YIELD_FROM)
        return LINK_LAST;
    *object = awaited_by_frame(asyncio, frame, code);
    return LINK_AWAITS;
}

static enum sw_chain_outcome read_coroutines(struct draft *draft, uint64_t address)
{
    struct sw_asyncio *asyncio = draft->asyncio;
    struct sw_vm_task *task = &draft->chain.task;
    while (task->place_count < SW_TASK_FRAME_LIMIT) {
        struct sw_object object = sw_asyncio_object(asyncio, address);
        for (int i = 0; object.kind == SW_OBJECT_WRAPPER && i < WRAPPER_LIMIT; i++)
            object = sw_asyncio_object(asyncio, sw_asyncio_member(asyncio, object.address, 0));
        /* A coroutine that is being resumed gets None on its stack before it counts as running. */
        if (object.kind == SW_OBJECT_INVALID || object.kind == SW_OBJECT_NONE)
            return SW_CHAIN_TORN;
        if (object.kind != SW_OBJECT_COROUTINE) {
            task->awaited = object.type_name;
            break;
        }
        address = object.address;
        enum link link = read_coroutine(draft, &address);
        if (link == LINK_TORN)
            return SW_CHAIN_TORN;
        if (link == LINK_FINISHED && !task->place_count)
            return SW_CHAIN_ABSENT;
        if (link != LINK_AWAITS)
            break;
    }
    return SW_CHAIN_READ;
}

static void read_waiter(struct draft *draft)
{
    struct sw_asyncio *asyncio = draft->asyncio;
    struct sw_chain *chain = &draft->chain;
    chain->waiter = sw_asyncio_member(asyncio, chain->task.address, asyncio->layout->waiter);
    struct sw_object waiter = sw_asyncio_object(asyncio, chain->waiter);
    chain->awaits_task = waiter.kind == SW_OBJECT_TASK;
    if (!waiter.address ||
        (sw_object_is_future(waiter) && sw_asyncio_is_done(asyncio, waiter.address)))
        chain->task.phase = SW_PHASE_READY;
}

static void *append(char **end, const void *bytes, size_t size)
{
    void *start = *end;
    if (size)
        *end = mempcpy(start, bytes, size);
    return start;
}

static struct sw_chain *finish(const struct draft *draft)
{
    const struct sw_notebook *notebook = &draft->asyncio->notebook;
    size_t facts_size = notebook->facts.count * sizeof(struct sw_fact);
    size_t places_size = draft->chain.task.place_count * sizeof *draft->places;
    size_t awaiters_size = draft->awaiters.count * sizeof *draft->awaiters.all;
    size_t name_size = strlen(draft->name) + 1;
    char *end =
        sw_alloc(sizeof draft->chain + facts_size + places_size + awaiters_size + name_size, 1);
    struct sw_chain *chain = append(&end, &draft->chain, sizeof draft->chain);
    chain->facts =
        (struct sw_facts){append(&end, notebook->facts.items, facts_size), notebook->facts.count};
    chain->task.places = append(&end, draft->places, places_size);
    chain->task.awaiters = append(&end, draft->awaiters.all, awaiters_size);
    chain->task.awaiter_count = draft->awaiters.count;
    chain->task.name = append(&end, draft->name, name_size);
    chain->parent_waiter = draft->awaiters.waiter;
    return chain;
}

/* Reads what does not change while a task lives. Leaves `places` unset, as it is large. */
static enum sw_chain_outcome begin(struct draft *draft, struct sw_asyncio *asyncio,
                                   const struct sw_map *loops, uint64_t task)
{
    memset(draft, 0, offsetof(struct draft, places));
    draft->asyncio = asyncio;
    draft->chain.task.address = task;
    sw_notebook_clear(&asyncio->notebook);
    enum sw_object_kind kind = sw_asyncio_object(asyncio, task).kind;
    if (kind == SW_OBJECT_FOREIGN_TASK)
        return SW_CHAIN_FOREIGN;
    if (kind != SW_OBJECT_TASK || asyncio->refusal.message[0] || sw_asyncio_is_done(asyncio, task))
        return SW_CHAIN_ABSENT;
    draft->chain.loop = sw_asyncio_member(asyncio, task, SW_FUTURE_LOOP);
    if (!sw_map_get(loops, draft->chain.loop))
        return SW_CHAIN_ABSENT;
    return read_name(draft,
                     sw_asyncio_member(asyncio, task, asyncio->layout->waiter + SW_TASK_NAME))
               ? SW_CHAIN_READ
               : SW_CHAIN_TORN;
}

enum sw_chain_outcome sw_chain_read(struct sw_asyncio *asyncio, const struct sw_map *loops,
                                    uint64_t task, struct sw_chain **chain)
{
    struct draft draft;
    enum sw_chain_outcome outcome = begin(&draft, asyncio, loops, task);
    if (outcome == SW_CHAIN_READ)
        outcome = read_coroutines(
            &draft, sw_asyncio_member(asyncio, task, asyncio->layout->waiter + SW_TASK_COROUTINE));
    if (outcome != SW_CHAIN_READ)
        return outcome;
    if (draft.chain.task.phase != SW_PHASE_RUNNING)
        read_waiter(&draft);
    sw_awaiters_read(asyncio, task, &draft.awaiters);
    if (asyncio->notebook.has_failed)
        return SW_CHAIN_TORN;
    *chain = finish(&draft);
    return SW_CHAIN_READ;
}

struct sw_chain *sw_chain_of_moving(struct sw_asyncio *asyncio, const struct sw_map *loops,
                                    uint64_t task)
{
    struct draft draft;
    if (begin(&draft, asyncio, loops, task) != SW_CHAIN_READ)
        return NULL;
    draft.chain.task.phase = SW_PHASE_MOVING;
    return finish(&draft);
}
