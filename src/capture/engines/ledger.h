/* Shares out a thread's processor time among the signals that it got.
 *
 * The clock's signals see only the time outside the kernel. The timer's come at the kernel's own
 * ticks, and stand for system calls and page faults. What neither accounts for, such as a few lost
 * samples, goes to the next of the clock's, so that the total is the thread's true time. */
#pragma once

#include "tap/board.h"

/* Set the periods and zero the rest. */
struct sw_ledger {
    uint64_t asked_period_ns, timer_period_ns;
    uint64_t clock_period_ns; /* 0 if there is no clock, and the timer's signals are all */
    uint64_t cpu_ns;          /* the thread's, at its last signal; 0 before the first */
    uint64_t system_call_ns;  /* the same, at the last that ended a system call */
    int64_t owed_ns;          /* used, but given to no sample */
    int64_t uncounted_ns;     /* given to samples, but not in their counts */
};

struct sw_share {
    uint64_t duration_ns;
    uint32_t count; /* in periods as asked; may be zero */
};

struct sw_share sw_ledger_share(struct sw_ledger *ledger, const struct sw_cell *cell);

/* Rounds a share to whole periods, and keeps the rest in `uncounted_ns` for the next. */
struct sw_share sw_share_round(int64_t share_ns, uint64_t period_ns, int64_t *uncounted_ns);

/* A period that is a little off, by a chance amount, drifts through any program's own cycle. */
uint64_t sw_drifting_period_ns(uint64_t asked_ns, uint64_t seed);
