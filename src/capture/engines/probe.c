#include "capture/engines/probe.h"

#include "base/clock.h"
#include "capture/engines/engine.h"

#define SPIN_NS (50 * SW_MICROSECOND)
#define PATIENCE_NS (20 * SW_MILLISECOND)

bool sw_probe_collect(struct sw_thread *thread, struct sw_probe *probe)
{
    if (!thread->probe_asked_ns || !sw_perf_probe_collect(&thread->probe, probe))
        return false;
    thread->probe_asked_ns = 0;
    return true;
}

void sw_probe_forget(struct sw_thread *thread)
{
    sw_perf_close(&thread->probe);
    thread->probe_asked_ns = 0;
}

bool sw_probe_request(struct sw_thread *thread)
{
    const struct sw_session *session = thread->process->session;
    struct sw_probe stale;
    sw_probe_collect(thread, &stale);
    /* The kernel can lose a request, and asking twice would leave the event running. */
    if (thread->probe_asked_ns && session->now_ns - thread->probe_asked_ns > PATIENCE_NS)
        sw_probe_forget(thread);
    if (thread->probe_asked_ns)
        return true;
    enum sw_perf_rights rights = session->perf;
    if (!thread->probe.ring &&
        (rights == SW_PERF_NONE ||
         !sw_perf_open_probe(&thread->probe, thread->task.tid, rights == SW_PERF_KERNEL)))
        return false;
    sw_perf_probe_request(&thread->probe);
    thread->probe_asked_ns = session->now_ns;
    return true;
}

void sw_probe_sample(struct sw_intake *intake, struct sw_thread *thread)
{
    if (!intake->native) {
        sw_thread_hide(thread);
        return;
    }
    struct sw_probe probe;
    bool found = thread->awaited && sw_probe_collect(thread, &probe);
    bool can_probe = found || sw_probe_request(thread);
    for (uint64_t until_ns = sw_now_ns() + SPIN_NS;
         can_probe && !found && !thread->awaited && sw_now_ns() < until_ns;)
        found = sw_probe_collect(thread, &probe);
    if (can_probe && !found) {
        sw_thread_await(thread); /* it is waiting for a processor, or is in the kernel */
        return;
    }
    /* If it has entered the VM meanwhile, the probe belongs to other frames. */
    if (!sw_intake_copy(intake, thread, true) || intake->sample.vm.count) {
        sw_peek_sample(intake, thread);
        return;
    }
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
