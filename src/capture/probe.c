#include "capture/probe.h"

#include "os/clock.h"

#define SPIN_NS (50 * SW_MICROSECOND)

bool sw_probe_collect(struct sw_thread *thread, struct sw_probe *probe)
{
    if (!thread->probe_armed || !sw_perf_probe_collect(&thread->probe, probe))
        return false;
    thread->probe_armed = false;
    return true;
}

bool sw_probe_request(struct sw_thread *thread)
{
    enum sw_perf_rights rights = thread->process->session->perf;
    if (!thread->probe.ring &&
        (rights == SW_PERF_NONE ||
         !sw_perf_open_probe(&thread->probe, thread->task.tid, rights == SW_PERF_KERNEL)))
        return false;
    struct sw_probe stale;
    sw_probe_collect(thread, &stale);
    if (!thread->probe_armed)
        sw_perf_probe_request(&thread->probe);
    thread->probe_armed = true;
    return true;
}

void sw_probe_sample(struct sw_intake *intake, struct sw_thread *thread)
{
    if (!intake->native) {
        sw_thread_hide(thread);
        return;
    }
    struct sw_probe probe;
    bool can_probe = (thread->awaited && thread->probe_armed) || sw_probe_request(thread);
    bool found = sw_probe_collect(thread, &probe);
    for (uint64_t until_ns = sw_now_ns() + SPIN_NS;
         can_probe && !found && !thread->awaited && sw_now_ns() < until_ns;)
        found = sw_probe_collect(thread, &probe);
    if (can_probe && !found) {
        sw_thread_await(thread); /* it is waiting for a processor, or is in the kernel */
        return;
    }
    sw_intake_copy(intake, thread, NULL, true);
    if (found)
        sw_intake_use_probe(intake, thread, &probe, false);
    intake->sample.c_frames_withheld = !found;
    if (!sw_intake_deliver(intake, thread, NULL))
        sw_intake_retry(intake, thread, 0);
}

enum sw_perf_rights sw_probe_rights(struct sw_perf_event *keeper)
{
    if (sw_perf_open_probe(keeper, 0, true))
        return SW_PERF_KERNEL;
    return sw_perf_open_probe(keeper, 0, false) ? SW_PERF_USER : SW_PERF_NONE;
}
