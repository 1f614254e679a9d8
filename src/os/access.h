/* Why we may not look at a process, and what the user can do about it. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* We have CAP_SYS_PTRACE. */
bool sw_access_is_privileged(void);

/* The process exists, and its memory can be read. */
bool sw_access_can_read(pid_t pid, struct sw_error *error);

/* Its threads can be stopped as well. */
bool sw_access_can_stop(pid_t pid, struct sw_error *error);
