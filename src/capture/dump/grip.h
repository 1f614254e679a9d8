/* Holds several threads of a subject at once, and copies each as it stops. */
#pragma once

#include "capture/dump/subject.h"

/* Set `subject` and the tracer's sentinel in a zeroed one. The first three calls come from one
 * thread that blocks SIGCHLD and then ends, since only that lets go of one that never stops. */
struct sw_grip {
    struct sw_subject *subject;
    struct sw_tracer tracer;
    SW_VECTOR(struct sw_hold) holds;
    bool has_slept;
};

/* Does not wait for the stop. Sets errno on failure. */
bool sw_grip_request(struct sw_grip *grip, struct sw_pose *pose);

/* Waits briefly. After it, each of their poses has the VM frames at which the thread stands. */
void sw_grip_gather(struct sw_grip *grip);

/* Lets go of those that have stopped at once, and of the others as they do. */
void sw_grip_release(struct sw_grip *grip);

/* Weaves the copies into their poses, and frees them. Returns whether all of them were sound. */
bool sw_grip_develop(struct sw_grip *grip);
