#include "capture/agent/periods.h"

#include "os/workload.h"
#include "profile/merge.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    QUEUE_LIMIT = 1 << 20, /* rows; reached only if the taker stalls, as on a hung disk */
    ROWS_OF_OVERHEAD = 1024,
};

struct process {
    pid_t pid, parent_pid;
    struct sw_workload workload;
    char runtime[64];
    size_t threads; /* that refer to it */
    uint32_t row;   /* in the period that is being cut, + 1 */
};

struct thread {
    uint32_t process;
    pid_t tid;
    char *name;
    uint32_t row;
};

struct sw_periods {
    struct sw_map processes, threads; /* by their numbers in events */
    SW_VECTOR(uint32_t) ended;        /* threads */
    pthread_mutex_t lock;             /* for the rest */
    SW_VECTOR(struct sw_finished_period) queue;
    size_t queued_rows;
    uint64_t dropped;
    int ready_fd;
};

struct sw_periods *sw_periods_open(struct sw_error *error)
{
    int ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (ready_fd < 0) {
        sw_fail_errno(error, "cannot start recording");
        return NULL;
    }
    struct sw_periods *periods = SW_NEW(struct sw_periods);
    *periods = (struct sw_periods){.lock = PTHREAD_MUTEX_INITIALIZER, .ready_fd = ready_fd};
    return periods;
}

static void *find_or_add(struct sw_map *map, uint32_t id, size_t size)
{
    if (!sw_map_get(map, id))
        sw_map_put(map, id, (uintptr_t)sw_alloc(1, size));
    return sw_map_get_pointer(map, id);
}

static void note_process(struct sw_periods *periods, const struct sw_event *event)
{
    struct process *process = find_or_add(&periods->processes, event->id, sizeof *process);
    process->pid = event->process.pid;
    process->parent_pid = event->process.parent_pid;
    /* Samples are only ever of a Python, whatever the process has become since. */
    if (!event->process.workload)
        return;
    snprintf(process->runtime, sizeof process->runtime, "%s", event->process.runtime);
    if (event->process.workload->command[0])
        process->workload = *event->process.workload;
}

static void note_thread(struct sw_periods *periods, const struct sw_event *event)
{
    struct thread *thread = find_or_add(&periods->threads, event->id, sizeof *thread);
    struct process *process = sw_map_get_pointer(&periods->processes, event->thread.process);
    process->threads += !thread->name;
    free(thread->name);
    *thread = (struct thread){event->thread.process, event->thread.tid,
                              sw_copy_text(event->thread.name), 0};
}

bool sw_periods_note(struct sw_periods *periods, const struct sw_event *event)
{
    if (event->kind == SW_EVENT_PROCESS)
        note_process(periods, event);
    else if (event->kind == SW_EVENT_THREAD)
        note_thread(periods, event);
    else if (event->kind == SW_EVENT_THREAD_END)
        SW_VECTOR_PUSH(&periods->ended, event->id);
    return event->kind == SW_EVENT_PROCESS || event->kind == SW_EVENT_THREAD;
}

static void forget_thread(struct sw_periods *periods, uint32_t id)
{
    struct thread *thread = sw_map_get_pointer(&periods->threads, id);
    struct process *process = sw_map_get_pointer(&periods->processes, thread->process);
    if (!--process->threads) {
        sw_map_remove(&periods->processes, thread->process);
        free(process);
    }
    sw_map_remove(&periods->threads, id);
    free(thread->name);
    free(thread);
}

/* Gives rows to those that have samples. Their texts stay out of a table that lives on. */
static void add_rows(struct sw_periods *periods, struct sw_profile *growing)
{
    SW_VECTOR_EACH (span, &growing->spans) {
        struct thread *thread = sw_map_get_pointer(&periods->threads, span->thread);
        struct process *process = sw_map_get_pointer(&periods->processes, thread->process);
        if (!process->row) {
            SW_VECTOR_PUSH(&growing->processes,
                           {.pid = process->pid, .parent_pid = process->parent_pid});
            process->row = growing->processes.count;
        }
        if (!thread->row) {
            SW_VECTOR_PUSH(&growing->threads, {.process = process->row - 1, .tid = thread->tid});
            thread->row = growing->threads.count;
        }
        span->thread = thread->row - 1;
    }
}

static void fill_rows(struct sw_periods *periods, struct sw_profile *profile)
{
    SW_MAP_EACH (entry, &periods->threads) {
        struct thread *thread = (struct thread *)(uintptr_t)entry->value;
        if (thread->row)
            profile->threads.items[thread->row - 1].name =
                sw_strings_add(&profile->strings, thread->name);
        thread->row = 0;
    }
    SW_MAP_EACH (entry, &periods->processes) {
        struct process *process = (struct process *)(uintptr_t)entry->value;
        if (!process->row)
            continue;
        uint32_t index = process->row - 1;
        struct sw_profile_process *row = &profile->processes.items[index];
        row->command = sw_strings_add(&profile->strings, process->workload.command);
        row->runtime = sw_strings_add(&profile->strings, process->runtime);
        sw_profile_add_label(profile, index, "container.id", process->workload.container);
        sw_profile_add_label(profile, index, "k8s.pod.uid", process->workload.pod);
        sw_profile_add_label(profile, index, "systemd.unit", process->workload.unit);
        process->row = 0;
    }
}

/* A sample that came late stands for a time before the period. Periods must not overlap, or merging
 * them would take one process for two. */
static void fit_spans(struct sw_profile *growing, const struct sw_period_end *end)
{
    uint64_t length_ns = end->counters.elapsed_ns;
    SW_VECTOR_EACH (span, &growing->spans) {
        span->duration_ns = SW_MIN(span->duration_ns, length_ns);
        span->time_ns -= SW_MIN(span->time_ns, end->from_ns);
        span->time_ns = SW_MIN(span->time_ns, length_ns - span->duration_ns);
    }
}

static size_t count_rows(const struct sw_profile *profile)
{
    return ROWS_OF_OVERHEAD + profile->spans.count + profile->stacks.count + profile->frames.count;
}

static struct sw_finished_period remove_oldest(struct sw_periods *periods)
{
    struct sw_finished_period oldest = periods->queue.items[0];
    memmove(periods->queue.items, periods->queue.items + 1, --periods->queue.count * sizeof oldest);
    periods->queued_rows -= count_rows(&oldest.profile);
    return oldest;
}

static void enqueue(struct sw_periods *periods, const struct sw_finished_period *period)
{
    pthread_mutex_lock(&periods->lock);
    while (periods->queued_rows > QUEUE_LIMIT) {
        struct sw_finished_period oldest = remove_oldest(periods);
        sw_profile_free(&oldest.profile);
        periods->dropped++;
    }
    SW_VECTOR_PUSH(&periods->queue, *period);
    periods->queued_rows += count_rows(&period->profile);
    pthread_mutex_unlock(&periods->lock);
    eventfd_write(periods->ready_fd, 1);
}

void sw_periods_cut(struct sw_periods *periods, struct sw_profile *growing,
                    const struct sw_period_end *end)
{
    growing->start_unix_ns = end->start_unix_ns;
    growing->counters = end->counters;
    growing->rate_hz = end->counts.rate_hz;
    fit_spans(growing, end);
    add_rows(periods, growing);
    struct sw_finished_period period = {sw_profile_copy(growing), end->counts, end->warning, 0};
    fill_rows(periods, &period.profile);
    enqueue(periods, &period);
    growing->spans.count = growing->threads.count = growing->processes.count = 0;
    sw_profile_forget_stacks(growing);
    SW_VECTOR_EACH (id, &periods->ended)
        forget_thread(periods, *id);
    periods->ended.count = 0;
}

int sw_periods_fd(const struct sw_periods *periods)
{
    return periods->ready_fd;
}

bool sw_periods_take(struct sw_periods *periods, struct sw_finished_period *period)
{
    eventfd_read(periods->ready_fd, &(eventfd_t){0});
    pthread_mutex_lock(&periods->lock);
    bool found = periods->queue.count;
    if (found) {
        *period = remove_oldest(periods);
        period->dropped = periods->dropped;
    }
    if (periods->queue.count)
        eventfd_write(periods->ready_fd, 1);
    pthread_mutex_unlock(&periods->lock);
    return found;
}

void sw_periods_close(struct sw_periods *periods)
{
    if (!periods)
        return;
    while (periods->threads.count)
        forget_thread(periods, sw_map_next(&periods->threads, NULL)->key);
    SW_VECTOR_EACH (period, &periods->queue)
        sw_profile_free(&period->profile);
    SW_VECTOR_FREE(&periods->queue);
    SW_VECTOR_FREE(&periods->ended);
    sw_map_free(&periods->processes);
    sw_map_free(&periods->threads);
    sw_auto_close(&periods->ready_fd);
    free(periods);
}
