#include "capture/tasks/stalls.h"

#include "base/clock.h"
#include "os/proc.h"
#include "vm/tasks.h"

#include <stdio.h>

#define LOOK_EVERY_NS (500 * SW_MICROSECOND)
#define FIRST_VERDICT_NS (4 * SW_MILLISECOND)
#define VERDICT_LASTS_NS (10 * SW_MILLISECOND)

/* A step is a stall if it slept or computed for so long. Time that it spent waiting for a processor
 * or for the GIL is not its doing, and a loaded machine would otherwise make any step one. */
#define LEAST_SLEEP_NS (10 * SW_MILLISECOND)
#define LEAST_WORK_NS (40 * SW_MILLISECOND)

/* Zero if it cannot be read. */
static uint64_t cpu_time_ns(const struct sw_thread *thread)
{
    char text[96];
    if (sw_proc_read_thread(thread->task.pid, thread->task.tid, "schedstat", text, sizeof text) <=
        0)
        return 0;
    return strtoull(text, NULL, 10);
}

/* By job control or a debugger, which is not the doing of the line that it stands on. */
static bool is_stopped(const struct sw_thread *thread)
{
    struct sw_proc_status status;
    return thread->asleep && sw_proc_status(thread->task.tid, &status) &&
           (status.state == 'T' || status.state == 't');
}

void sw_step_tracker_end(struct sw_step_tracker *tracker, struct sw_session *session)
{
    struct sw_step_stretch *stretch = &tracker->stretch;
    if (stretch->verdict == SW_STEP_INSIDE && stretch->is_of_loop &&
        (stretch->asleep_ns >= LEAST_SLEEP_NS ||
         stretch->last_cpu_ns >= stretch->first_cpu_ns + LEAST_WORK_NS)) {
        sw_places places = sw_heavy_path_find(&stretch->path);
        struct sw_span span = {stretch->start.ns,
                               stretch->end.ns - stretch->start.ns,
                               SW_MIN(stretch->end.tick - stretch->start.tick, UINT32_MAX),
                               tracker->thread,
                               0,
                               SW_ASYNC_STALLED};
        sw_session_add_task_span(session, span, &places);
        SW_VECTOR_FREE(&places);
    }
    sw_heavy_path_free(&stretch->path);
    *stretch = (struct sw_step_stretch){0};
}

static bool read_number(struct sw_step_tracker *tracker, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    struct sw_vm *vm = thread->process->vm;
    uint64_t number = vm->kind->tasks->step_number(vm, &thread->vm, &tracker->memo);
    tracker->read_ns = session->now_ns;
    if (number == tracker->number)
        return false;
    sw_step_tracker_end(tracker, session);
    tracker->number = number;
    /* A tick that comes late stands for more time than the step is known to have had. */
    uint64_t period_ns = SW_SECOND / session->options.rate_hz;
    uint64_t start_ns = session->to.ns - SW_MIN(session->to.ns - session->from.ns, period_ns);
    tracker->stretch =
        (struct sw_step_stretch){SW_STEP_UNKNOWN, .start = {session->from.tick, start_ns},
                                 .end = session->to, .first_seen_ns = session->to.ns};
    return true;
}

bool sw_step_tracker_look(struct sw_step_tracker *tracker, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    if (tracker->generation != thread->process->generation) {
        sw_step_tracker_end(tracker, session);
        *tracker = (struct sw_step_tracker){.tid = tracker->tid,
                                            .thread = tracker->thread,
                                            .is_listed = tracker->is_listed,
                                            .generation = thread->process->generation};
    }
    if (!thread->asleep && session->now_ns - tracker->read_ns < LOOK_EVERY_NS)
        return false;
    /* A loop is still in Handle._run for an instant after a step, and may then go to sleep. */
    if (thread->asleep)
        tracker->stretch.judged_ns = 0;
    return read_number(tracker, thread);
}

static void judge(struct sw_step_tracker *tracker, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    struct sw_step_stretch *stretch = &tracker->stretch;
    struct sw_vm *vm = thread->process->vm;
    bool is_inside;
    if (!vm->kind->tasks->is_in_step(vm, &thread->vm, &is_inside))
        return;
    uint64_t cpu_ns = is_inside ? cpu_time_ns(thread) : 0;
    if (vm->kind->tasks->step_number(vm, &thread->vm, &tracker->memo) != tracker->number)
        return;
    if (!is_inside || is_stopped(thread)) {
        sw_step_tracker_end(tracker, session);
        return;
    }
    if (!stretch->first_cpu_ns)
        stretch->first_cpu_ns = cpu_ns;
    stretch->verdict = SW_STEP_INSIDE;
    stretch->last_cpu_ns = SW_MAX(stretch->last_cpu_ns, cpu_ns);
    stretch->judged_ns = session->now_ns;
}

void sw_step_tracker_extend(struct sw_step_tracker *tracker, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    struct sw_step_stretch *stretch = &tracker->stretch;
    bool is_due = !stretch->judged_ns ||
                  (!thread->asleep && session->now_ns - stretch->judged_ns >= VERDICT_LASTS_NS);
    if (is_due && session->to.ns - stretch->first_seen_ns >= FIRST_VERDICT_NS)
        judge(tracker, thread);
    if (stretch->verdict == SW_STEP_NONE)
        return;
    uint64_t added_ns = session->to.ns - stretch->end.ns;
    stretch->end = session->to;
    stretch->is_of_loop |= tracker->runs_loop;
    if (!thread->has_span && (thread->asleep || thread->placed_ns <= stretch->first_seen_ns))
        return;
    if (thread->asleep && thread->state != SW_STATE_GIL_WAIT)
        stretch->asleep_ns += added_ns;
    if (stretch->verdict == SW_STEP_INSIDE && thread->state != SW_STATE_GIL_WAIT)
        sw_heavy_path_add(&stretch->path, &thread->places, added_ns);
}
