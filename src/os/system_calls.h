/* What a stop does to the system call that it interrupts. */
#pragma once

#include "os/task.h"
#include "walk/reader.h"

/* Whether a call that has failed with EINTR has done nothing, and so can be made again. */
bool sw_system_call_can_restart(long number);

/* Whether it is a wait that any signal ends with EINTR, even one that has no handler. */
bool sw_system_call_is_frail(long number);

/* Whether a stop in the middle of this call could make it return with only part of its work done,
 * as a large write to a pipe does. */
bool sw_system_call_can_be_cut_short(pid_t pid, const struct sw_system_call *call);

/* Its name, if it is one that a thread can sleep in; or NULL. */
const char *sw_system_call_name(long number);

/* A wait with a timeout goes on as restart_syscall after a stop, with the same arguments. Gives it
 * its first number back, if they tell which that was. A variant for 32 bits gets the usual number.
 */
void sw_system_call_identify(struct sw_system_call *call, struct sw_reader *memory);

/* The address that a futex call waits on, or 0 for any other call. */
uint64_t sw_system_call_futex(const struct sw_system_call *call);
