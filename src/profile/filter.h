/* Which samples a view counts, and which of their frames it shows. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#include <stdbool.h>

static inline bool sw_mode_counts(enum sw_mode mode, enum sw_state state)
{
    if (state == SW_STATE_UNKNOWN)
        return true;
    if (mode == SW_MODE_GIL)
        return state == SW_STATE_GIL || state == SW_STATE_BLOCKED_WITH_GIL;
    return mode == SW_MODE_WALL || state == SW_STATE_GIL || state == SW_STATE_NO_GIL;
}

/* The one that counts less: `gil` counts little that `cpu` does not, and `wall` counts all. */
static inline enum sw_mode sw_mode_narrower(enum sw_mode a, enum sw_mode b)
{
    return a == SW_MODE_WALL || b == SW_MODE_GIL ? b : a;
}

enum sw_lines {
    SW_LINES_CURRENT,
    SW_LINES_FIRST, /* a function's first line stands for all of it */
    SW_LINES_NONE,
};

/* What a stack is worth in a tree. */
enum sw_weighting {
    SW_WEIGHT_SAMPLES,
    SW_WEIGHT_GROWTH, /* bytes by which resident memory rose there, in any mode */
    SW_WEIGHT_PEAK,   /* those of them that were still there at the peak */
};

#define SW_MARKER_NAMELESS "[no name]"

/* A zeroed filter is the default view. */
struct sw_filter {
    enum sw_mode mode;
    enum sw_lines lines;
    enum sw_weighting weight;
    bool no_native, internals, full_filenames;
    bool marks_compiled; /* what a JIT has compiled goes by another name than the same function */
    bool thread_roots, process_roots; /* stacks begin with frames that name these */
    bool
        processes_together; /* a file gets no roots for its processes just because it has several */
    bool await_chains;      /* its user is to call profile/await_chains.h first */
};

/* "cpu", "wall" or "gil". */
const char *sw_mode_name(enum sw_mode mode);
const char *sw_weighting_name(enum sw_weighting weight);
bool sw_mode_find(const char *name, enum sw_mode *mode, struct sw_error *error);

bool sw_filter_shows(const struct sw_filter *filter, const struct sw_frame *frame);

/* The line that the frame is shown with, or 0. */
int32_t sw_filter_line(const struct sw_filter *filter, const struct sw_frame *frame);

/* What follows the name that the frame is shown with; mostly "". */
const char *sw_filter_mark(const struct sw_filter *filter, const struct sw_frame *frame);

uint64_t sw_profile_samples(const struct sw_profile *profile, enum sw_mode mode);

/* Whether the samples that count come from more than one process. */
bool sw_profile_spans_processes(const struct sw_profile *profile, enum sw_mode mode);
