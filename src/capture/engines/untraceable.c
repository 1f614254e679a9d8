#include "capture/engines/untraceable.h"

#include "base/clock.h"
#include "os/proc.h"

#include <signal.h>

#define FRESH_FORK_NS (20 * SW_MILLISECOND)
#define HANDLERS_LAST_NS (100 * SW_MILLISECOND)

/* A signal that a traced thread ignores is sent all the same, and wakes one of the others. SIGCHLD,
 * the only common one, goes to the thread that made the child. */
static bool child_could_wake_a_sleeper(const struct sw_thread *thread)
{
    struct sw_process *process = thread->process;
    uint64_t now_ns = process->session->now_ns;
    if (process->frail_sleepers <= thread->is_frail)
        return false;
    struct sw_proc_status status;
    if (now_ns - process->handlers_read_ns > HANDLERS_LAST_NS &&
        sw_proc_status(thread->task.tid, &status)) {
        process->handlers_read_ns = now_ns;
        process->ignores_children = !(status.caught_signals >> (SIGCHLD - 1) & 1);
    }
    sw_pids children = {0};
    if (process->ignores_children)
        sw_proc_children(process->pid, thread->task.tid, &children);
    bool has_children = children.count > 0;
    SW_VECTOR_FREE(&children);
    return has_children;
}

/* Its age is the processor time that it has had, which a busy machine does not shorten. */
static bool is_fresh_fork(struct sw_thread *thread)
{
    struct sw_process *process = thread->process;
    if (!process->forked_ns || process->session->now_ns - process->forked_ns < FRESH_FORK_NS)
        return process->forked_ns;
    uint64_t run_ns = sw_task_work(&thread->task).run_ns;
    if (run_ns >= FRESH_FORK_NS || process->threads.count > 1)
        process->forked_ns = 0;
    return process->forked_ns;
}

bool sw_thread_is_untraceable(const struct sw_intake *intake, struct sw_thread *thread)
{
    const struct sw_process *process = thread->process;
    /* A fresh fork is likely to run exec, and under us a setuid program would not get its user. */
    if (!intake->session->privileged && is_fresh_fork(thread))
        return true;
    /* LeakSanitizer traces its own process, once the VM has gone. */
    if (!intake->sample.vm.count)
        SW_VECTOR_EACH (region, &process->space.regions)
            if (region->file && region->file->checks_leaks)
                return true;
    return child_could_wake_a_sleeper(thread);
}
