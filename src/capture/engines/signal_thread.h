/* A thread that the signal engine samples, from its seat on the board: its clock, and whether it
 * answers. */
#pragma once

#include "capture/engines/signal_weights.h"
#include "capture/intake.h"

struct sw_signal_thread {
    uint32_t id, generation;
    struct sw_seat *seat;
    int clock_fd;
    struct sw_signal_weights weights;
    struct sw_moment silent_since; /* of its run of ticks without a signal; tick 0 for none */
    uint64_t admitted_ns, next_inquiry_ns;
    uint64_t counted_cpu_ns; /* how much of its processor time is in samples */
    /* Its time outside the kernel at this silence's first inquiry, plus 1. */
    uint64_t silent_user_ns;
    bool is_deaf;   /* it blocks the signal */
    bool is_spared; /* it is sent none */
};

/* Starts its signals. NULL if it has no seat. `is_displaced` says that the program, which is our
 * own, handles the signal itself. */
struct sw_signal_thread *sw_signal_thread_open(struct sw_intake *intake, struct sw_thread *thread,
                                               bool is_displaced);
void sw_signal_thread_close(struct sw_signal_thread *seated, const struct sw_session *session,
                            pid_t tid);

/* Tells its handler what we have learnt of the thread. */
void sw_signal_thread_publish(struct sw_signal_thread *seated, struct sw_thread *thread);

/* For each tick at which it runs. Sets `is_deaf` if no signal is going to reach our handler. */
void sw_signal_thread_inquire(struct sw_signal_thread *seated, struct sw_thread *thread);

/* Whether it must be spared and is not, or the other way round. */
bool sw_signal_thread_needs_reopening(struct sw_signal_thread *seated,
                                      const struct sw_thread *thread, bool is_displaced);
