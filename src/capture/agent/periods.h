/* Cuts the scribe's work into periods, each a profile that stands alone, and queues them for
 * another thread. Of processes and threads that have ended, nothing outlives their period. */
#pragma once

#include "capture/events.h"

/* Since the start, but for the first three. */
struct sw_agent_counts {
    uint64_t processes, threads;
    uint32_t rate_hz;
    uint64_t found, refused; /* Pythons */
    uint64_t samples, lost, torn;
    uint64_t rested_ns; /* in which the budget allowed no sample */
};

/* What the sampling thread knows of a period. */
struct sw_period_end {
    uint64_t from_ns, start_unix_ns; /* its start, as spans have it and by the calendar */
    struct sw_counters counters;     /* its own */
    struct sw_agent_counts counts;
    struct sw_error warning; /* the message is empty, or one of those that it gave rise to */
    bool renews;             /* files and functions are numbered afresh after it */
};

struct sw_finished_period {
    struct sw_profile profile;
    struct sw_agent_counts counts;
    struct sw_error warning;
    uint64_t dropped; /* periods so far that found the queue full */
};

struct sw_periods;

/* Returns NULL on failure. */
struct sw_periods *sw_periods_open(struct sw_error *error);
void sw_periods_close(struct sw_periods *periods);

/* For the scribe. The first returns false for an event that is not of a process or thread. The
 * second takes the spans, whose threads are numbered as in events, and forgets the stacks. */
bool sw_periods_note(struct sw_periods *periods, const struct sw_event *event);
void sw_periods_cut(struct sw_periods *periods, struct sw_profile *growing,
                    const struct sw_period_end *end);

/* Readable when there may be a period to take. */
int sw_periods_fd(const struct sw_periods *periods);

/* Returns false if there is none. The caller frees the profile. */
bool sw_periods_take(struct sw_periods *periods, struct sw_finished_period *period);
