/* Puts the handler into this process, and gives its threads their seats. */
#pragma once

#include "tap/board.h"

typedef int sw_sigaction_function(int, const struct sigaction *, struct sigaction *);

/* `set_action` is the C library's sigaction. Returns false and sets errno on failure. */
bool sw_tap_open(struct sw_board *board, sw_sigaction_function *set_action);

/* Ends the timers, waits for running handlers and puts back the program's own action. Returns
 * whether the board may be unmapped: another signal's handler can hold ours up, or jump out of it.
 */
bool sw_tap_close(void);

/* The same, but our handler stays, for the signals that are still to come. */
bool sw_tap_withdraw(void);

/* In the child of a fork, which has no seats and no timers. Unless `goes_on`, it takes no part and
 * gets the program's own action back. */
void sw_tap_forked(bool goes_on);

/* Where sigaction does not pass through us: puts the handler back if the program has reset the
 * signal. Returns false while it has set a handler of its own. */
bool sw_tap_keep_place(void);

/* Fills a cell for the calling thread, if it has a seat. The registers are of one of its frames. */
void sw_tap_sample_caller(const struct sw_registers *registers);

/* For any thread of this process, from any other. NULL if there is no room or no board. */
struct sw_seat *sw_tap_seat(pid_t tid, bool with_timer);
void sw_tap_unseat(pid_t tid);

/* What sigaction does for SW_TAP_SIGNAL while our handler stays in place: the program's own then
 * gets those signals that are not ours. */
int sw_tap_exchange_action(const struct sigaction *action, struct sigaction *old);

/* Whether a signal came from one of our clocks or timers. */
bool sw_tap_owns_signal(const siginfo_t *signal);

bool sw_tap_is_open(void);

/* False in a child that has not been through sw_tap_forked. */
bool sw_tap_is_ours(void);
