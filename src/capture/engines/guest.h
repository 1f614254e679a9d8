/* A thread that has a seat on the board: its clock, and whether it answers. */
#pragma once

#include "capture/engines/ledger.h"
#include "capture/intake.h"

struct sw_guest {
    uint32_t id, generation;
    struct sw_seat *seat;
    int clock_fd;
    struct sw_ledger ledger;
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
struct sw_guest *sw_guest_open(struct sw_intake *intake, struct sw_thread *thread,
                               bool is_displaced);
void sw_guest_close(struct sw_guest *guest, const struct sw_session *session, pid_t tid);

/* Tells its handler what we have learnt of the thread. */
void sw_guest_publish(struct sw_guest *guest, struct sw_thread *thread);

/* For each tick at which it runs. Sets `is_deaf` if no signal is going to reach our handler. */
void sw_guest_inquire(struct sw_guest *guest, struct sw_thread *thread);

/* Whether it must be spared and is not, or the other way round. */
bool sw_guest_has_changed_mind(struct sw_guest *guest, const struct sw_thread *thread,
                               bool is_displaced);
