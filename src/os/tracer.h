/* Stops a thread for a moment, through ptrace, and lets it go as if nothing had happened.
 *
 * A thread is traced only from the request until its release. Between samples, signals, job
 * control, setuid programs and debuggers therefore work as they do without us. All calls come from
 * one thread of ours; when that thread ends, for whatever reason, the kernel lets go for us. */
#pragma once

#include "os/sentinel.h"
#include "os/task.h"
#include "walk/reader.h"
#include "walk/registers.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/user.h>

struct sw_tracer {
    struct sw_sentinel *sentinel;
    pid_t own_child;       /* whose exit status is someone else's to collect */
    size_t held;           /* threads that were asked to stop and are not yet released */
    _Atomic pid_t seizing; /* the process of the request that is being made, or -1 at the end */
    bool has_reaper;
    atomic_bool reaper_is_parked;
    sem_t reaper_call;
    pthread_t reaper;
};

struct sw_stop {
    pid_t tid;
    int signal; /* that was about to be delivered, and will be on release */
    struct sw_registers registers;
    struct sw_system_call call; /* that it has just left */
    bool was_asleep;            /* the stop ended a wait, which will be resumed */
    struct user_regs_struct raw;
};

/* Set the first two members of a zeroed tracer. */
void sw_tracer_close(struct sw_tracer *tracer);

/* Does not wait for the stop. Sets errno on failure. */
bool sw_tracer_request(struct sw_tracer *tracer, const struct sw_task *task);

/* Finds a thread that has stopped, without waiting. The caller must read and release it. */
bool sw_tracer_poll(struct sw_tracer *tracer, struct sw_stop *stop);

/* The same for one thread, whose stop may then last while others are awaited. */
bool sw_tracer_poll_thread(struct sw_tracer *tracer, pid_t tid, struct sw_stop *stop);

/* Fills in what follows from `raw`. A core file has the same registers, and `tid` is then 0. */
void sw_stop_decode(struct sw_stop *stop, struct sw_reader *memory);

/* Fills in the rest of the stop. The kernel first waits for the thread to leave its processor, so
 * do other work before this. Fails if it was killed, and then there is nothing to release. */
bool sw_tracer_read(struct sw_stop *stop);

void sw_tracer_release(struct sw_tracer *tracer, struct sw_stop *stop);

/* Sleeps until a held thread may have stopped, or for the time given. SIGCHLD must be blocked. */
void sw_tracer_wait(uint64_t timeout_ns);

/* Whether we may stop the thread, found without stopping it. Sets errno if not. */
bool sw_tracer_permitted(pid_t tid);
