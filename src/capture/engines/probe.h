/* C stacks of running threads that must not be stopped, through a perf event for each. */
#pragma once

#include "capture/intake.h"

/* Returns false where perf events are denied. */
bool sw_probe_request(struct sw_thread *thread);
bool sw_probe_collect(struct sw_thread *thread, struct sw_probe *probe);
void sw_probe_forget(struct sw_thread *thread);

/* Samples a running thread that has no VM frames. */
void sw_probe_sample(struct sw_intake *intake, struct sw_thread *thread);

/* Finds out what perf allows us. The kernel takes many milliseconds over the first event that is
 * opened, so call this away from the sampling thread, and keep `keeper` open. */
enum sw_perf_rights sw_probe_rights(struct sw_perf_event *keeper);
