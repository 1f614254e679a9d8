#include "os/processor.h"

#include "os/proc.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int last_processor(const struct sw_task *task)
{
    char text[1024];
    sw_proc_read_thread(task->pid, task->tid, "stat", text, sizeof text);
    const char *field = sw_proc_find_field(text, SW_PROC_PROCESSOR);
    return *field ? (int)strtol(field, NULL, 10) : -1;
}

int sw_processor_count(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

static bool join(const struct sw_task *task, struct sw_processors *before, bool must_be_ours)
{
    int processor = last_processor(task);
    if (processor < 0 || processor >= CPU_SETSIZE ||
        sched_getaffinity(0, sizeof before->set, &before->set) < 0 ||
        (must_be_ours && !CPU_ISSET(processor, &before->set)))
        return false;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

bool sw_processor_join(const struct sw_task *task, struct sw_processors *before)
{
    return join(task, before, false);
}

bool sw_processor_join_if_ours(const struct sw_task *task, struct sw_processors *before)
{
    return join(task, before, true);
}

bool sw_processor_can_be_taken(const struct sw_task *task)
{
    int policy = sched_getscheduler(task->tid) & ~SCHED_RESET_ON_FORK;
    return policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

bool sw_processor_is_shared(const struct sw_task *task)
{
    return last_processor(task) == sched_getcpu();
}

void sw_processor_leave(const struct sw_processors *before)
{
    sched_setaffinity(0, sizeof before->set, &before->set);
}

void sw_processor_be_prompt(bool priority)
{
    prctl(PR_SET_TIMERSLACK, 1);
    if (priority)
        setpriority(PRIO_PROCESS, (id_t)gettid(), -20);
    /* From Linux 6.12, the thread with the shorter time slice runs first. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, SCHED_OTHER, .slice_ns = 100000,
                    .nice = getpriority(PRIO_PROCESS, (id_t)gettid())};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void sw_processor_be_patient(void)
{
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}
