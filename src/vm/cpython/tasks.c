/* Surveys a process's tasks: each is read again only if a fact about it has changed, and is put
 * under its awaiter only if the facts about both have held together. */
#include "vm/tasks.h"

#include "vm/cpython/await_chain.h"
#include "vm/cpython/instance.h"
#include "vm/cpython/steps.h"
#include "vm/cpython/task_list.h"

#include <string.h>

enum {
    TRIES = 12,
    TASKS_PER_CHECK = 256,
};

/* What is remembered of the task at one address. Times are readings of the reader's `clock`. */
struct known {
    struct sw_chain *chain; /* NULL if it has to be read */
    uint64_t read_at, checked_at;
    uint64_t parent, parent_read_at; /* the awaiter that its facts last held together with */
    uint64_t step;                   /* of its loop, at which its facts held; or zero */
    bool is_confirmed;               /* they have held at one instant */
    uint64_t survey;                 /* in which the members below were set */
    uint32_t entry, depth;           /* of `chain`: its index + 1, if it has one */
    bool is_counted, is_being_placed;
};

struct sw_task_reader {
    struct sw_asyncio asyncio;
    struct sw_task_list list;
    struct sw_vm_survey survey;
    struct sw_map known;       /* by address */
    SW_VECTOR(void *) retired; /* chains that this survey may still point to */
    uint64_t clock, began_at;
};

static struct known *known_at(struct sw_task_reader *reader, uint64_t address)
{
    struct known *known = sw_map_get_pointer(&reader->known, address);
    if (!known) {
        known = SW_NEW(struct known);
        sw_map_put(&reader->known, address, (uintptr_t)known);
    }
    if (known->survey != reader->asyncio.survey) {
        known->survey = reader->asyncio.survey;
        known->entry = 0;
        known->is_counted = false;
    }
    return known;
}

static void discard(struct sw_task_reader *reader, struct known *known)
{
    if (known->entry)
        SW_VECTOR_PUSH(&reader->retired, known->chain);
    else
        free(known->chain);
    known->chain = NULL;
    known->entry = 0;
    known->parent = known->step = 0;
    known->is_confirmed = false;
}

/* Discards the chains that no longer hold, of at most TASKS_PER_CHECK tasks. */
static void check(struct sw_task_reader *reader, const uint64_t *addresses, size_t count)
{
    struct known *checked[TASKS_PER_CHECK];
    struct sw_facts lists[TASKS_PER_CHECK];
    bool hold[TASKS_PER_CHECK];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        struct known *known = known_at(reader, addresses[i]);
        if (known->chain && known->checked_at < reader->began_at) {
            known->checked_at = ++reader->clock;
            checked[used] = known;
            lists[used++] = known->chain->facts;
        }
    }
    if (used)
        sw_facts_check(&reader->asyncio.notebook, lists, used, hold);
    for (size_t i = 0; i < used; i++)
        if (!hold[i] || checked[i]->chain->task.phase == SW_PHASE_MOVING ||
            !sw_task_list_loop(&reader->list, checked[i]->chain->loop))
            discard(reader, checked[i]);
}

static enum sw_chain_outcome read_task(struct sw_task_reader *reader, uint64_t address,
                                       struct known *known)
{
    enum sw_chain_outcome outcome =
        sw_chain_read(&reader->asyncio, &reader->list.by_loop, address, &known->chain);
    known->read_at = known->checked_at = ++reader->clock;
    if (outcome == SW_CHAIN_FOREIGN && !reader->survey.problem.message[0])
        sw_fail(&reader->survey.problem,
                "some of its tasks are of a class written in Python, as under nest_asyncio, and "
                "are left out");
    return outcome;
}

/* Whether a task's facts hold at one instant, with those of another if that is not NULL. */
static bool confirm(struct sw_task_reader *reader, struct known *known, struct known *other)
{
    struct sw_fact_clock *steps = &sw_task_list_loop(&reader->list, known->chain->loop)->steps;
    uint64_t before = steps->value;
    if (!sw_facts_hold_together(&reader->asyncio.notebook, known->chain->facts,
                                other ? other->chain->facts : (struct sw_facts){0}, steps))
        return false;
    known->is_confirmed = true;
    known->step = steps->value == before ? before : 0;
    if (other)
        other->step = known->step;
    return true;
}

static bool are_true_together(struct sw_task_reader *reader, struct known *child,
                              struct known *parent)
{
    /* A TaskGroup's parent may move often, and have many children that do not. It is enough that
     * a child was the same before the parent was read, and after. */
    bool brackets = !child->chain->parent_waiter && child->read_at < reader->began_at &&
                    child->checked_at > parent->checked_at;
    if (child->parent == parent->chain->task.address &&
        (child->parent_read_at == parent->read_at || brackets))
        return true;
    if (parent->step &&
        parent->step == sw_task_list_loop(&reader->list, parent->chain->loop)->steps.value) {
        if (!confirm(reader, child, NULL))
            return false;
        if (child->step == parent->step)
            return true;
    }
    return confirm(reader, child, parent);
}

/* If not, and the fault is the parent's, it is discarded. */
static bool belong_together(struct sw_task_reader *reader, struct known *child,
                            struct known *parent)
{
    uint64_t waiter = child->chain->parent_waiter;
    if ((waiter && waiter != parent->chain->waiter) || !are_true_together(reader, child, parent)) {
        if (parent->chain->task.phase == SW_PHASE_MOVING || !confirm(reader, parent, NULL))
            discard(reader, parent);
        return false;
    }
    child->parent = parent->chain->task.address;
    child->parent_read_at = parent->read_at;
    return true;
}

static void add_entry(struct sw_task_reader *reader, struct known *known,
                      const struct known *parent)
{
    pid_t tid = sw_task_list_loop(&reader->list, known->chain->loop)->tid;
    SW_VECTOR_PUSH(&reader->survey.entries,
                   (struct sw_vm_task_entry){&known->chain->task, tid, parent ? parent->entry : 0,
                                             known->is_counted});
    known->entry = reader->survey.entries.count;
    known->depth = parent ? parent->depth + 1 : 0;
    known->is_counted = true;
}

static bool place(struct sw_task_reader *reader, uint64_t address, unsigned nesting, int tries);

/* Gives a task that has a chain its entry, and its awaiters theirs before that. Where tasks await
 * one another in a ring, or too deeply, one has to do without. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by SW_TASK_NESTING_LIMIT
static bool attach(struct sw_task_reader *reader, struct known *known, unsigned nesting)
{
    const struct sw_vm_task *task = &known->chain->task;
    struct known *parent = task->awaiter_count ? known_at(reader, task->awaiters[0].task) : NULL;
    known->is_being_placed = true;
    if (parent && (parent->is_being_placed || nesting == SW_TASK_NESTING_LIMIT))
        parent = NULL;
    bool is_placed = !parent || place(reader, task->awaiters[0].task, nesting + 1, 1);
    known->is_being_placed = false;
    if (!is_placed)
        return false;
    /* A task that awaits cannot have ended, so one of the two was read too long ago. */
    if (parent && !parent->entry && (known->chain->parent_waiter || !confirm(reader, known, NULL)))
        return false;
    if (parent && (!parent->entry || parent->depth + 1 >= SW_TASK_NESTING_LIMIT ||
                   parent->chain->loop != known->chain->loop))
        parent = NULL;
    if (parent ? !belong_together(reader, known, parent)
               : !known->is_confirmed && !confirm(reader, known, NULL))
        return false;
    add_entry(reader, known, parent);
    return true;
}

/* Returns whether it has an entry now, or is not there to have one. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool place(struct sw_task_reader *reader, uint64_t address, unsigned nesting, int tries)
{
    struct known *known = known_at(reader, address);
    if (known->entry)
        return true;
    if (known->chain && known->checked_at < reader->began_at)
        check(reader, &address, 1);
    while (tries-- > 0) {
        enum sw_chain_outcome outcome =
            known->chain ? SW_CHAIN_READ : read_task(reader, address, known);
        if (outcome == SW_CHAIN_ABSENT || outcome == SW_CHAIN_FOREIGN)
            return true;
        if (outcome == SW_CHAIN_READ && attach(reader, known, nesting))
            return true;
        discard(reader, known);
        sw_notebook_refresh(&reader->asyncio.notebook);
    }
    return false;
}

static void add_task(struct sw_task_reader *reader, uint64_t address)
{
    struct known *known = known_at(reader, address);
    if (known->is_counted || place(reader, address, 0, TRIES))
        return;
    known->chain = sw_chain_of_moving(&reader->asyncio, &reader->list.by_loop, address);
    if (known->chain && confirm(reader, known, NULL))
        add_entry(reader, known, NULL);
    else
        discard(reader, known);
}

/* A task born after the list was made stands in for the one that ended before it was read. */
static void add_with_awaited(struct sw_task_reader *reader, uint64_t address)
{
    do {
        add_task(reader, address);
        const struct known *known = known_at(reader, address);
        address = known->entry && known->chain->awaits_task ? known->chain->waiter : 0;
    } while (address && !known_at(reader, address)->is_counted &&
             reader->survey.entries.count < SW_TASK_LIMIT);
}

/* Forgets the tasks that the survey with this number did not meet. */
static void forget_all_but(struct sw_task_reader *reader, uint64_t survey)
{
    SW_VECTOR_EACH (chain, &reader->retired)
        free(*chain);
    reader->retired.count = 0;
    sw_cpython_objects gone = {0};
    SW_MAP_EACH (entry, &reader->known) {
        struct known *known = (struct known *)(uintptr_t)entry->value;
        if (known->survey != survey) {
            SW_VECTOR_PUSH(&gone, entry->key);
            free(known->chain);
            free(known);
        }
    }
    SW_VECTOR_EACH (address, &gone)
        sw_map_remove(&reader->known, *address);
    SW_VECTOR_FREE(&gone);
}

/* Tasks that stood still at the last survey can wait. The others may soon be gone. */
static void put_restless_first(struct sw_task_reader *reader, uint64_t last_began_at)
{
    sw_cpython_objects *tasks = &reader->list.tasks;
    sw_cpython_objects calm = {0};
    size_t restless = 0;
    SW_VECTOR_EACH (address, tasks) {
        const struct known *known = sw_map_get_pointer(&reader->known, *address);
        if (known && known->chain && known->read_at < last_began_at)
            SW_VECTOR_PUSH(&calm, *address);
        else
            tasks->items[restless++] = *address;
    }
    if (calm.count)
        memcpy(tasks->items + restless, calm.items, calm.count * sizeof *calm.items);
    SW_VECTOR_FREE(&calm);
}

static const struct sw_vm_survey *survey(struct sw_task_reader *reader)
{
    struct sw_asyncio *asyncio = &reader->asyncio;
    struct sw_vm_survey *result = &reader->survey;
    const sw_cpython_objects *tasks = &reader->list.tasks;
    forget_all_but(reader, asyncio->survey);
    result->entries.count = result->loop_threads.count = 0;
    result->wanted_library = NULL;
    result->problem.message[0] = 0;
    sw_asyncio_begin(asyncio);
    if (!asyncio->refusal.message[0])
        sw_task_list_fill(&reader->list, asyncio, result);
    put_restless_first(reader, reader->began_at);
    reader->began_at = ++reader->clock;
    for (size_t i = 0; i < tasks->count && !asyncio->refusal.message[0]; i++) {
        if (i % TASKS_PER_CHECK == 0) {
            check(reader, tasks->items + i, SW_MIN(tasks->count - i, TASKS_PER_CHECK));
            sw_notebook_refresh(&asyncio->notebook);
        }
        add_with_awaited(reader, tasks->items[i]);
    }
    if (asyncio->refusal.message[0]) {
        result->entries.count = 0;
        result->problem = asyncio->refusal;
    }
    return result;
}

static struct sw_task_reader *open_reader(struct sw_vm *vm, struct sw_memory *memory, pid_t pid,
                                          struct sw_error *error)
{
    const struct sw_cpython_runtime *runtime = &sw_cpython_of(vm)->runtime;
    if (!sw_asyncio_layout_of(&runtime->layout)) {
        sw_fail(error, "--async needs CPython 3.11 or later, and this is %s; no tasks are shown",
                vm->description);
        return NULL;
    }
    struct sw_task_reader *reader = SW_NEW(struct sw_task_reader);
    sw_asyncio_open(&reader->asyncio, runtime, memory);
    reader->list.pid = pid;
    return reader;
}

static void close_reader(struct sw_task_reader *reader)
{
    forget_all_but(reader, UINT64_MAX);
    sw_map_free(&reader->known);
    SW_VECTOR_FREE(&reader->retired);
    SW_VECTOR_FREE(&reader->survey.entries);
    SW_VECTOR_FREE(&reader->survey.loop_threads);
    sw_task_list_free(&reader->list);
    sw_asyncio_close(&reader->asyncio);
    free(reader);
}

static void introduce(struct sw_task_reader *reader, const struct sw_module *module)
{
    sw_asyncio_introduce(&reader->asyncio, module ? module->binary : NULL);
}

const struct sw_vm_tasks sw_cpython_tasks = {
    .open = open_reader,
    .close = close_reader,
    .introduce = introduce,
    .survey = survey,
    .step_number = sw_cpython_step_number,
    .is_in_step = sw_cpython_is_in_step,
};
