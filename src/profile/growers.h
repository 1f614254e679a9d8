/* The rises of resident memory, added up by function and by line. */
#pragma once

#include "profile/tree.h"

struct sw_grown {
    uint64_t at_peak, in_all; /* bytes */
};

struct sw_grower {
    const struct sw_label *label;
    struct sw_grown self, total;  /* a line has only the first */
    const struct sw_frame *frame; /* of a line of Python, or NULL */
};

struct sw_growers {
    struct sw_grower *items; /* by falling `self`, at the peak first */
    size_t count, capacity;
    struct sw_grown sum;
    struct sw_tree tree; /* owns the labels */
};

struct sw_growers sw_growers_by_function(const struct sw_profile *profile,
                                         const struct sw_filter *filter);

/* A stack counts for its innermost line of the user's Python; or else of any; or its last frame. */
struct sw_growers sw_growers_by_line(const struct sw_profile *profile,
                                     const struct sw_filter *filter);

void sw_growers_free(struct sw_growers *growers);
