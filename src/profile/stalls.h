/* The steps that kept an event loop too long, by the line to blame. */
#pragma once

#include "profile/filter.h"

struct sw_stall_site {
    uint64_t rank;
    uint64_t count, total_ns, longest_ns;
    const struct sw_frame *line; /* the innermost of the user's own, or else of any Python */
    /* As in the longest step, and any may be NULL: what the line called, and the lines of the
     * user's own that led to it, nearest first. */
    const struct sw_frame *call, *callers[3];
    uint32_t thread;
};

struct sw_stall_sites {
    struct sw_stall_site *items; /* the most time first */
    size_t count, capacity;
};

struct sw_stall_sites sw_stall_sites_of(const struct sw_profile *profile,
                                        const struct sw_filter *filter);

typedef SW_VECTOR(uint32_t) sw_frame_numbers;

/* Sets `frames` to those that the filter shows of the step itself, outermost first. */
void sw_stall_frames(const struct sw_profile *profile, const struct sw_filter *filter,
                     uint32_t stack, sw_frame_numbers *frames);

/* "job.py:18 query" and "execute", printable. The caller frees them. */
char *sw_frame_line_name(const struct sw_profile *profile, const struct sw_filter *filter,
                         const struct sw_frame *frame);
char *sw_frame_call_name(const struct sw_profile *profile, const struct sw_filter *filter,
                         const struct sw_frame *frame);
