/* A process's resident size, and the page faults that it and its threads have taken. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Each keeps its file open in `*fd`, which starts as -1 and is the caller's to close. Any living
 * thread tells its process's size. Returns 0 if that cannot be read. */
uint64_t sw_usage_resident_bytes(int *fd, pid_t pid, pid_t tid);

/* Minor and major. A `tid` of 0 counts the whole process, with its threads that have ended. */
bool sw_usage_faults(int *fd, pid_t pid, pid_t tid, uint64_t *faults);
