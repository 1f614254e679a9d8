/* The time of each line of Python. */
#pragma once

#include "profile/amount.h"

struct sw_line_time {
    /* Of the outermost function seen on the line, where a lambda or a comprehension shares it. */
    const struct sw_frame *frame;
    struct sw_amount self;   /* as the innermost Python, so with the C that it calls */
    struct sw_amount native; /* the part of `self` that has C frames to show */
    struct sw_amount total;  /* once a sample, however deep the recursion */
};

struct sw_line_times {
    SW_VECTOR(struct sw_line_time) lines; /* some may have no samples */
    struct sw_amount all;
    struct sw_map index;
};

struct sw_line_times sw_line_times_of(const struct sw_profile *profile,
                                      const struct sw_filter *filter);

/* NULL for a frame that is on none of the lines. */
const struct sw_line_time *sw_line_times_find(const struct sw_line_times *times,
                                              const struct sw_frame *frame);

void sw_line_times_free(struct sw_line_times *times);
