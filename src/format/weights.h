/* From weights, as other tools give them, to whole samples, which every view counts.
 *
 * Counts stay as they are. Times are kept exactly, as the spans' durations, and counted in samples
 * of one period; each stack's count is then within one of its exact share. */
#pragma once

#include "format/reading.h"

struct sw_weight {
    double value;    /* nanoseconds, if it is a time */
    double start_ns; /* only if `has_starts` */
    uint64_t count;  /* only if `has_counts` */
    uint32_t thread, stack;
    bool is_idle;
};

/* A zeroed list is empty, and is of plain counts. */
struct sw_weights {
    struct sw_weight *items;
    size_t count, capacity;
    bool is_time;
    bool has_starts;  /* or else each thread's spans are laid end to end */
    bool has_counts;  /* beside the times, so that none need be worked out */
    double period_ns; /* 0 if the file does not say */
    const char *unit; /* of what is neither time nor samples: "inuse_space (bytes)" */
    size_t negative_count;
};

/* Leaves out a weight of nothing, and counts a negative one as left out. */
void sw_weights_add(struct sw_weights *weights, struct sw_weight weight);

/* Adds the spans to the reading, sets the profile's rate, and returns what one sample weighs. */
double sw_weights_count(struct sw_weights *weights, struct sw_reading *reading);

/* In nanoseconds, of "seconds", "ms" and the like; 0 for what is no unit of time. */
double sw_time_unit_ns(const char *unit);
