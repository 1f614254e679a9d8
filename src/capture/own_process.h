/* How a program's threads steer the recording of their own process. The sampling thread has
 * descriptors of its own, so it is all in memory. Pauses are on the board. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* No thread of this name is sampled. A new thread has its maker's name from its first moment. */
#define SW_OWN_THREAD_NAME "[stackweave]"

struct sw_own_process {
    sem_t bell; /* wakes the sampler */
    atomic_bool must_stop;
    atomic_bool is_resting;  /* the sampler has seen a pause, and needs the bell to go on */
    atomic_bool is_deserted; /* all the program's threads have ended */

    /* A thread that has sampled itself, or would if it had a seat, and waits for `answered`. */
    _Atomic pid_t caller;
    sem_t answered;
    bool was_taken; /* otherwise it may try again, now that more is known of it */
};

struct sw_sampler;
struct sw_scribe;

/* The sampler's loop for our own process. Returns when the recording is over. */
void sw_own_process_run(struct sw_sampler *sampler, void *engine_state, struct sw_scribe *scribe);
