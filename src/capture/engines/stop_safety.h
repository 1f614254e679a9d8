/* Decides whether a running thread can be stopped without changing what it computes.
 *
 * A stop makes a large blocking write return early, and nothing can undo that safely. But Python
 * lets go of the GIL around such a call, and its frames stand still meanwhile. So a thread without
 * the GIL is stopped only at a call site that has been watched and found to compute; at one that
 * has blocked in a large transfer, never. Nor is one that being traced would harm. */
#pragma once

#include "capture/intake.h"

enum sw_stop_verdict {
    SW_VERDICT_STOP,
    SW_VERDICT_SAMPLED, /* it has been sampled without a stop instead */
};

enum sw_stop_verdict sw_stop_safety_judge(struct sw_intake *intake, struct sw_thread *thread);

/* As one that must not be stopped. */
void sw_stop_safety_sample_unstopped(struct sw_intake *intake, struct sw_thread *thread);

/* Learns from a system call that the thread was found in, at the frames that were copied last. */
void sw_stop_safety_note_call(struct sw_intake *intake, struct sw_thread *thread,
                              const struct sw_system_call *call);

static inline bool sw_stop_safety_is_wary(const struct sw_thread *thread)
{
    return thread->process->session->now_ns < thread->wary_until_ns;
}
