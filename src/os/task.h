/* Whether a thread runs or sleeps, and where it sleeps, found without disturbing it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Keeps its /proc files open between looks, as long as there are descriptors to spare. */
struct sw_task {
    pid_t pid, tid;
    int syscall_fd, schedstat_fd;
};

enum sw_task_state {
    SW_TASK_RUNNING, /* or waiting for a processor */
    SW_TASK_ASLEEP,
    SW_TASK_GONE,
    SW_TASK_DENIED, /* as after it runs a setuid program */
};

struct sw_system_call {
    long number; /* -1 for a thread that is not in one */
    uint64_t arguments[6];
};

struct sw_sleep {
    struct sw_system_call call;
    uint64_t sp, pc;
};

struct sw_task sw_task_of(pid_t pid, pid_t tid);
void sw_task_close(struct sw_task *task);

/* Whether a descriptor that serves one thread may stay open, and leave enough for other uses. */
bool sw_task_may_keep(int fd);

/* Fills `sleep` if the thread is asleep. */
enum sw_task_state sw_task_look(struct sw_task *task, struct sw_sleep *sleep);

/* How often the thread has been given a processor; 0 if that cannot be told. */
uint64_t sw_task_turns(struct sw_task *task);

/* What it has done so far. A count that the kernel does not keep is 0. */
struct sw_task_work {
    uint64_t run_ns; /* as of the last kernel tick */
    uint64_t sleeps, writes, written;
};

struct sw_task_work sw_task_work(struct sw_task *task);
