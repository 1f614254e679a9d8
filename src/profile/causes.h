/* Samples regrouped by what a user would blame: the root's children are lines of Python, or
 * processes for stacks that have none, and beneath each are the functions that it calls.
 *
 * An inlined function counts as the one that it is in. An import and the garbage collector come
 * straight after the line, however they were reached, and stand for all that is beneath them. */
#pragma once

#include "profile/tree.h"

/* Stands for a process of which a file tells nothing. */
#define SW_CAUSE_PROGRAM "the program"

struct sw_cause_query {
    const sw_spans *spans; /* in place of the profile's own, or NULL */
    bool waiting;          /* the samples that the filter's mode leaves out */
    bool innermost;        /* blame the innermost line, even a library's under the user's own */
};

struct sw_causes {
    struct sw_tree tree; /* children are hottest first, and may have no samples */
    struct sw_map frames;
};

struct sw_causes sw_causes_build(const struct sw_profile *profile, const struct sw_filter *filter,
                                 struct sw_cause_query query);

/* A frame that has the node's label, or NULL for a process, an import or another stand-in. */
static inline const struct sw_frame *sw_causes_frame(const struct sw_causes *causes, uint32_t node)
{
    return sw_map_get_pointer(&causes->frames, causes->tree.nodes.items[node].label);
}

void sw_causes_free(struct sw_causes *causes);
