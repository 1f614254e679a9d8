/* Follows one thread from step to step of its event loop, and records those that take too long.
 *
 * A step costs one small read at each tick. Only one that lasts is looked into any further. */
#pragma once

#include "capture/tasks/heavy_path.h"
#include "capture/thread.h"

enum sw_step_verdict {
    SW_STEP_NONE, /* it is between steps, or runs no loop */
    SW_STEP_UNKNOWN,
    SW_STEP_INSIDE,
};

/* The stretch since a thread's step number last changed. */
struct sw_step_stretch {
    enum sw_step_verdict verdict;
    bool is_of_loop;
    struct sw_moment start, end;
    uint64_t first_seen_ns;
    uint64_t asleep_ns;                 /* since it was first seen */
    uint64_t judged_ns;                 /* when the verdict was last checked */
    uint64_t first_cpu_ns, last_cpu_ns; /* the thread's, at the first and last verdict */
    struct sw_heavy_path path;
};

/* Set the first three members and zero the rest. */
struct sw_step_tracker {
    pid_t tid;
    uint32_t thread, generation;
    bool runs_loop, is_listed; /* the caller's to keep up to date */
    uint64_t number, memo, read_ns;
    struct sw_step_stretch stretch;
};

/* For a thread that may have run since the last tick. Returns whether its step number changed. */
bool sw_step_tracker_look(struct sw_step_tracker *tracker, struct sw_thread *thread);

/* Adds the current tick, at each of them for as long as the stretch has a verdict but NONE. */
void sw_step_tracker_extend(struct sw_step_tracker *tracker, struct sw_thread *thread);

/* Ends the stretch, and records it if it was a stall. */
void sw_step_tracker_end(struct sw_step_tracker *tracker, struct sw_session *session);
