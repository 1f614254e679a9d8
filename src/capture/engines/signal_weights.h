/* Shares out a thread's processor time among the signals that it got.
 *
 * The clock's signals see only the time outside the kernel. The timer's come at the kernel's own
 * ticks, and stand for system calls and page faults. What neither accounts for, such as a few lost
 * samples, goes to the next of the clock's, so that the total is the thread's true time. */
#pragma once

#include "capture/engines/share.h"
#include "tap/board.h"

/* Set the periods and zero the rest. */
struct sw_signal_weights {
    uint64_t asked_period_ns, timer_period_ns;
    uint64_t clock_period_ns; /* 0 if there is no clock, and the timer's signals are all */
    uint64_t cpu_ns;          /* the thread's, at its last signal; 0 before the first */
    uint64_t system_call_ns;  /* the same, at the last that ended a system call */
    int64_t owed_ns;          /* used, but given to no sample */
    int64_t uncounted_ns;     /* given to samples, but not in their counts */
};

struct sw_share sw_signal_weights_share(struct sw_signal_weights *weights,
                                        const struct sw_cell *cell);
