/* The code that runs inside a signal: it copies the thread into a cell, and nothing more.
 *
 * It takes no lock, allocates nothing, leaves errno alone, and uses about 2 KiB of stack. The
 * callbacks of a registered VM are the exception to all that it can vouch for; see listing.h.
 * tests/test_signal_engine.py checks what it calls. */
#pragma once

#include "tap/board.h"

#include <ucontext.h>

/* One for a process. */
struct sw_tap {
    struct sw_board *_Atomic board; /* NULL while nothing is recorded */
    _Atomic unsigned handlers_running;
    pid_t pid;
    uint8_t program_mark[SW_PROGRAM_MARK_SIZE];
    struct sw_seen_code seen;
};

/* Urgent data on a socket comes as SI_KERNEL. */
static inline bool sw_tap_sent(const struct sw_tap *tap, const siginfo_t *signal)
{
    return signal->si_code == POLL_IN ||
           (signal->si_code == SI_TIMER && signal->si_value.sival_ptr == tap);
}

/* Returns false for a signal that is not ours. */
bool sw_tap_handle(struct sw_tap *tap, const siginfo_t *signal, const ucontext_t *context);

/* Samples the calling thread, if it has a seat. The signal must be blocked. */
void sw_tap_answer_call(struct sw_tap *tap, const struct sw_registers *registers);

/* Both are safe in a handler. */
void sw_tap_start_timer(struct sw_tap *tap, struct sw_seat *seat, pid_t tid, uint64_t period_ns);
void sw_tap_stop_timer(struct sw_seat *seat);
