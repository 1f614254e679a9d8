/* Holds several threads of a target at once, and copies each as it stops. */
#pragma once

#include "capture/dump/target.h"

/* Set `target` and the tracer's sentinel in a zeroed one. The first three calls come from one
 * thread that blocks SIGCHLD and then ends, since only that lets go of one that never stops. */
struct sw_held_threads {
    struct sw_dump_target *target;
    struct sw_tracer tracer;
    SW_VECTOR(struct sw_held_thread) holds;
    bool has_slept;
};

/* Does not wait for the stop. Sets errno on failure. */
bool sw_held_threads_request(struct sw_held_threads *held, struct sw_latest_sample *latest);

/* Waits briefly. After it, each thread's latest sample has the VM frames at which it stands. */
void sw_held_threads_gather(struct sw_held_threads *held);

/* Lets go of those that have stopped at once, and of the others as they do. */
void sw_held_threads_release(struct sw_held_threads *held);

/* Weaves the copies into the threads' latest samples, and frees them. Returns whether all of them
 * were sound. */
bool sw_held_threads_weave(struct sw_held_threads *held);
