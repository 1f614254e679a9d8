/* What /proc says about a process. Any of it may be out of date as soon as it is read. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef SW_VECTOR(pid_t) sw_pids;

/* Opens /proc/PID/NAME for reading. Returns -1 and sets errno on failure. */
int sw_proc_open(pid_t pid, const char *name);

/* The same for /proc/PID/task/TID/NAME. */
int sw_proc_open_thread(pid_t pid, pid_t tid, const char *name);

/* Reads at most size - 1 bytes from the start of an open file, and adds a NUL. */
ssize_t sw_proc_reread(int fd, char *text, size_t size);
ssize_t sw_proc_read(pid_t pid, const char *name, char *text, size_t size);
ssize_t sw_proc_read_thread(pid_t pid, pid_t tid, const char *name, char *text, size_t size);

/* The whole file with a NUL after it, to be freed; or NULL, with errno set. */
char *sw_proc_read_all(pid_t pid, const char *name);

struct sw_proc_status {
    char state; /* as ps shows it */
    pid_t process, parent, tracer;
    pid_t inner_id; /* in its own PID namespace */
    uid_t user;
    int threads;
    uint64_t capabilities;
    uint64_t code_size; /* in kilobytes, of the program and its libraries */
    uint64_t caught_signals, blocked_signals, pending_signals; /* signal N is bit N - 1 */
    uint64_t shared_signals;                                   /* pending for any thread */
    bool seccomp;
};

/* Takes the id of a process or of any thread. */
bool sw_proc_status(pid_t id, struct sw_proc_status *status);

/* A thread through which its memory and files can be reached: the first, unless that has ended. */
pid_t sw_proc_living_thread(pid_t pid);

static inline bool sw_proc_has_ended(const struct sw_proc_status *status)
{
    return status->threads <= 1 && (status->state == 'Z' || status->state == 'X');
}

/* The arguments with spaces between them, cut to fit. */
void sw_proc_command(pid_t pid, char *text, size_t size);
void sw_proc_thread_name(pid_t tid, char *text, size_t size);

/* Of a `stat` file, as proc(5) numbers them. */
enum sw_proc_field {
    SW_PROC_STATE = 3,
    SW_PROC_MINOR_FAULTS = 10,
    SW_PROC_REAPED_FAULTS = 11, /* of the whole process's ended children */
    SW_PROC_MAJOR_FAULTS = 12,
    SW_PROC_USER_CENTISECONDS = 14,
    SW_PROC_START_TICKS = 22, /* since boot */
    SW_PROC_PROCESSOR = 39,
};

/* Where a field begins in the text of such a file; "" if that ends before it. */
const char *sw_proc_find_field(const char *stat, enum sw_proc_field field);

/* A number from the thread's `stat`, or 0. */
uint64_t sw_proc_count(pid_t tid, enum sw_proc_field field);

/* The value of an AT_ entry that the kernel gave the program, or 0. */
uint64_t sw_proc_auxiliary(pid_t pid, uint64_t type);

/* Whether a child still runs in its parent's memory, as between vfork and exec. */
bool sw_proc_shares_memory(pid_t child, pid_t parent);

/* All append. */
void sw_proc_processes(sw_pids *processes);
void sw_proc_threads(pid_t pid, sw_pids *threads);
void sw_proc_children(pid_t pid, pid_t tid, sw_pids *children);
void sw_proc_all_children(pid_t pid, sw_pids *children); /* of every thread */
