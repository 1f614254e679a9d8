#include "capture/tasks/task_watch.h"

#include "base/clock.h"
#include "capture/tasks/stalls.h"
#include "capture/tasks/task_tally.h"
#include "capture/worker.h"

#include <string.h>

#define SURVEY_EVERY_NS (10 * SW_MILLISECOND) /* on average, and at best */

enum {
    COST_SPACING = 10, /* so that surveys take a tenth of a core at most */
};

/* One program of one process. */
struct program {
    pid_t pid;
    uint32_t process, generation;
    struct sw_memory memory;
    struct sw_task_tally tally;
    sw_pids loop_threads; /* by our ids */
    bool has_moved, is_ordered;
    /* These are the worker's while it is busy with the program's survey. */
    const struct sw_vm_tasks *tasks;
    struct sw_task_reader *reader;
    const struct sw_vm_survey *survey;
    struct sw_task_sorting sorting;
};

struct sw_task_watch {
    struct sw_family *family;
    struct sw_session *session;
    struct sw_worker worker; /* so that however many tasks there are, no sample waits for them */
    SW_VECTOR(struct program *) programs, ordered; /* the second: those that the worker has */
    uint64_t cost_ns;                              /* in processor time, of the last surveys */
    struct sw_map current;                         /* programs, by the numbers of their processes */
    struct sw_map trackers;                        /* by the numbers of their threads */
    SW_VECTOR(struct sw_step_tracker *) stretching;
    struct sw_moment ordered_at;
    uint64_t survey_due_ns, random;
    bool is_resuming;
};

static void take_surveys(void *owner)
{
    struct sw_task_watch *watch = owner;
    uint64_t start_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID);
    SW_VECTOR_EACH (item, &watch->ordered) {
        struct program *program = *item;
        program->survey = program->tasks->survey(program->reader);
        sw_task_sort(&program->sorting, program->survey, true);
    }
    watch->cost_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

struct sw_task_watch *sw_task_watch_open(struct sw_family *family, struct sw_error *error)
{
    struct sw_task_watch *watch = SW_NEW(struct sw_task_watch);
    watch->family = family;
    watch->session = family->session;
    watch->worker = (struct sw_worker){watch, .work = take_surveys};
    if (sw_worker_start(&watch->worker, error))
        return watch;
    free(watch);
    return NULL;
}

static void warn(struct sw_task_watch *watch, pid_t pid, const struct sw_error *problem)
{
    if (problem->message[0])
        sw_session_warn(watch->session, "process %d: %s", pid, problem->message);
}

static struct sw_process *process_of(const struct sw_task_watch *watch,
                                     const struct program *program)
{
    struct sw_process *process = sw_family_process(watch->family, program->pid);
    return process && process->id == program->process && process->generation == program->generation
               ? process
               : NULL;
}

static struct sw_thread *thread_of(const struct sw_task_watch *watch,
                                   const struct sw_step_tracker *tracker)
{
    struct sw_thread *thread = sw_family_thread(watch->family, tracker->tid);
    return thread && thread->id == tracker->thread ? thread : NULL;
}

/* Its reader is NULL if its tasks cannot be read. */
static struct program *program_of(struct sw_task_watch *watch, struct sw_process *process)
{
    struct program *program = sw_map_get_pointer(&watch->current, process->id);
    if (program && program->generation == process->generation)
        return program;
    program = SW_NEW(struct program);
    *program = (struct program){.tasks = process->vm->kind->tasks,
                                .pid = process->pid,
                                .process = process->id,
                                .generation = process->generation,
                                .memory = process->space.memory};
    const struct sw_thread *first = sw_family_thread(watch->family, process->pid);
    struct sw_error problem = {0};
    if (program->tasks)
        program->reader = program->tasks->open(process->vm, &program->memory,
                                               first ? first->vm.tid : process->pid, &problem);
    else if (process->vm->binary)
        sw_fail(&problem, "the tasks of %s cannot be read", process->vm->description);
    warn(watch, process->pid, &problem);
    program->has_moved = program->reader;
    sw_map_put(&watch->current, process->id, (uintptr_t)program);
    SW_VECTOR_PUSH(&watch->programs, program);
    return program;
}

static struct sw_step_tracker *tracker_of(struct sw_task_watch *watch,
                                          const struct sw_thread *thread)
{
    struct sw_step_tracker *tracker = sw_map_get_pointer(&watch->trackers, thread->id);
    if (!tracker) {
        tracker = SW_NEW(struct sw_step_tracker);
        *tracker = (struct sw_step_tracker){.tid = thread->task.tid,
                                            .thread = thread->id,
                                            .generation = thread->process->generation};
        sw_map_put(&watch->trackers, thread->id, (uintptr_t)tracker);
    }
    return tracker;
}

static void look_at(struct sw_task_watch *watch, struct sw_thread *thread)
{
    if (!thread->process->vm || (thread->asleep && thread->quiet_ticks))
        return;
    struct program *program = program_of(watch, thread->process);
    if (!program->reader)
        return;
    struct sw_step_tracker *tracker = tracker_of(watch, thread);
    program->has_moved |= sw_step_tracker_look(tracker, thread) || tracker->runs_loop;
    if (!tracker->is_listed && tracker->stretch.verdict != SW_STEP_NONE) {
        tracker->is_listed = true;
        SW_VECTOR_PUSH(&watch->stretching, tracker);
    }
}

static void extend_stretches(struct sw_task_watch *watch)
{
    for (size_t i = watch->stretching.count; i-- > 0;) {
        struct sw_step_tracker *tracker = watch->stretching.items[i];
        struct sw_thread *thread = thread_of(watch, tracker);
        if (!thread || thread->process->generation != tracker->generation)
            sw_step_tracker_end(tracker, watch->session);
        else if (tracker->stretch.verdict != SW_STEP_NONE)
            sw_step_tracker_extend(tracker, thread);
        tracker->is_listed = tracker->stretch.verdict != SW_STEP_NONE;
        if (!tracker->is_listed)
            watch->stretching.items[i] = watch->stretching.items[--watch->stretching.count];
    }
}

static void introduce(struct program *program, struct sw_space *space, const char *start)
{
    const struct sw_module *module = NULL;
    sw_space_reload(space);
    SW_VECTOR_EACH (region, &space->regions)
        if (!module && !strncmp(basename(region->mapping->path), start, strlen(start)))
            module = sw_space_module(space, region);
    program->tasks->introduce(program->reader, module);
    program->has_moved = true;
}

static void mark_loop_threads(struct sw_task_watch *watch, struct program *program,
                              const struct sw_process *process)
{
    SW_VECTOR_EACH (tid, &program->loop_threads) {
        const struct sw_thread *thread = sw_family_thread(watch->family, *tid);
        if (thread)
            tracker_of(watch, thread)->runs_loop = false;
    }
    program->loop_threads.count = 0;
    SW_VECTOR_EACH (tid, &program->survey->loop_threads) {
        const struct sw_thread *thread = sw_map_get_pointer(&process->threads, (uint64_t)*tid);
        if (!thread)
            continue;
        tracker_of(watch, thread)->runs_loop = true;
        SW_VECTOR_PUSH(&program->loop_threads, thread->task.tid);
    }
}

/* A survey counts from when it was ordered. */
static void collect_surveys(struct sw_task_watch *watch)
{
    SW_VECTOR_EACH (item, &watch->ordered) {
        struct program *program = *item;
        const struct sw_vm_survey *survey = program->survey;
        struct sw_process *process = process_of(watch, program);
        program->is_ordered = false;
        /* What was read during an exec is of neither program. */
        if (!process || (survey->problem.message[0] && !sw_process_confirm(process)))
            continue;
        warn(watch, program->pid, &survey->problem);
        sw_task_tally_advance(&program->tally, watch->ordered_at);
        sw_task_tally_set(&program->tally, process, &program->sorting);
        mark_loop_threads(watch, program, process);
        if (survey->wanted_library) {
            introduce(program, &process->space, survey->wanted_library);
            watch->survey_due_ns = 0;
        }
    }
    watch->ordered.count = 0;
}

static void free_program(struct program *program)
{
    if (program->reader)
        program->tasks->close(program->reader);
    sw_task_sorting_free(&program->sorting);
    sw_task_tally_free(&program->tally);
    SW_VECTOR_FREE(&program->loop_threads);
    free(program);
}

static void send_tally(struct sw_task_watch *watch, struct program *program)
{
    struct sw_session *session = watch->session;
    sw_task_tally_advance(&program->tally, program->is_ordered ? watch->ordered_at : session->from);
    sw_task_tally_flush(&program->tally, session);
}

static void drop_ended_programs(struct sw_task_watch *watch)
{
    for (size_t i = watch->programs.count; i-- > 0;) {
        struct program *program = watch->programs.items[i];
        if (program->is_ordered || process_of(watch, program))
            continue;
        send_tally(watch, program);
        if (sw_map_get_pointer(&watch->current, program->process) == program)
            sw_map_remove(&watch->current, program->process);
        watch->programs.items[i] = watch->programs.items[--watch->programs.count];
        free_program(program);
    }
}

static void order_surveys(struct sw_task_watch *watch)
{
    SW_VECTOR_EACH (item, &watch->programs) {
        struct program *program = *item;
        program->is_ordered = program->has_moved;
        program->has_moved = false;
        if (program->is_ordered)
            SW_VECTOR_PUSH(&watch->ordered, program);
    }
    watch->ordered_at = watch->session->from;
    if (watch->ordered.count)
        sw_worker_submit(&watch->worker);
}

/* Jittered, since a fixed period would lock onto a periodic program. */
static uint64_t draw_interval_ns(struct sw_task_watch *watch, uint64_t mean_ns)
{
    return mean_ns / 2 + sw_hash_word(sw_hash_word(++watch->random)) % mean_ns;
}

static void tend_surveys(struct sw_task_watch *watch)
{
    uint64_t now_ns = watch->session->now_ns;
    if (watch->worker.is_busy)
        return;
    if (watch->ordered.count) {
        uint64_t rest_ns = watch->cost_ns * (COST_SPACING - 1);
        if (rest_ns > SURVEY_EVERY_NS)
            watch->survey_due_ns = now_ns + draw_interval_ns(watch, rest_ns);
        collect_surveys(watch);
    }
    if (now_ns < watch->survey_due_ns)
        return;
    watch->survey_due_ns = now_ns + draw_interval_ns(watch, SURVEY_EVERY_NS);
    drop_ended_programs(watch);
    order_surveys(watch);
}

void sw_task_watch_tick(struct sw_task_watch *watch)
{
    if (watch->is_resuming) {
        watch->ordered_at = watch->session->from;
        SW_VECTOR_EACH (program, &watch->programs) {
            (*program)->tally.counted = watch->session->from;
            (*program)->tally.start_ns = watch->session->from.ns;
        }
        watch->is_resuming = false;
    }
    SW_VECTOR_EACH (thread, &watch->family->roster.active)
        look_at(watch, *thread);
    extend_stretches(watch);
    tend_surveys(watch);
}

/* With `all`, those of living threads too. */
static void drop_trackers(struct sw_task_watch *watch, bool all)
{
    SW_VECTOR(uint32_t) gone = {0};
    SW_MAP_EACH (entry, &watch->trackers) {
        struct sw_step_tracker *tracker = (struct sw_step_tracker *)(uintptr_t)entry->value;
        if (all || (!tracker->is_listed && !thread_of(watch, tracker))) {
            sw_step_tracker_end(tracker, watch->session);
            SW_VECTOR_PUSH(&gone, tracker->thread);
            free(tracker);
        }
    }
    SW_VECTOR_EACH (thread, &gone)
        sw_map_remove(&watch->trackers, *thread);
    SW_VECTOR_FREE(&gone);
    if (all)
        watch->stretching.count = 0;
}

void sw_task_watch_flush(struct sw_task_watch *watch)
{
    drop_ended_programs(watch);
    SW_VECTOR_EACH (program, &watch->programs)
        send_tally(watch, *program);
    drop_trackers(watch, false);
}

void sw_task_watch_interrupt(struct sw_task_watch *watch)
{
    sw_task_watch_flush(watch);
    drop_trackers(watch, true);
    watch->is_resuming = true;
}

void sw_task_watch_close(struct sw_task_watch *watch)
{
    sw_worker_stop(&watch->worker);
    collect_surveys(watch);
    SW_VECTOR_EACH (tracker, &watch->stretching)
        (*tracker)->stretch.is_of_loop |= (*tracker)->runs_loop;
    sw_task_watch_interrupt(watch);
    SW_VECTOR_EACH (program, &watch->programs)
        free_program(*program);
    SW_VECTOR_FREE(&watch->programs);
    SW_VECTOR_FREE(&watch->stretching);
    SW_VECTOR_FREE(&watch->ordered);
    sw_map_free(&watch->current);
    sw_map_free(&watch->trackers);
    free(watch);
}
