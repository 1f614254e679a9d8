/* Which threads need a look at this tick: all but those that have slept for a while.
 *
 * Such a dormant thread costs nothing until a perf event says that it has run. Without perf,
 * dormant threads are polled in turn, more of them when something unknown is running. */
#pragma once

#include "capture/thread.h"

typedef SW_VECTOR(struct sw_thread *) sw_threads;

struct sw_roster {
    sw_threads active;
    sw_threads wired, polled; /* the dormant ones */
    size_t next_polled;
    int epoll_fd;
};

void sw_roster_open(struct sw_roster *roster);
void sw_roster_close(struct sw_roster *roster);

/* Adding and removing move the last active thread, so go through those backward. */
void sw_roster_add(struct sw_roster *roster, struct sw_thread *thread);
void sw_roster_remove(struct sw_roster *roster, struct sw_thread *thread);

/* Makes an active thread dormant if it has slept long enough, and that saves work. */
void sw_roster_consider(struct sw_roster *roster, struct sw_thread *thread);

/* Both make active the dormant threads that have run. `suspicious` says that some may be running.
 */
void sw_roster_wake_wired(struct sw_roster *roster);
void sw_roster_wake_polled(struct sw_roster *roster, bool suspicious);

void sw_roster_activate(struct sw_roster *roster, struct sw_thread *thread);
