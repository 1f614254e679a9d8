/* Decides which frames a sample shows under a filter: its roots, its own, or a stand-in. The call
 * tree and the reduced profile both grow through this, so every output agrees with every view. */
#pragma once

#include "profile/filter.h"
#include "profile/markers.h"

/* The tree that grows, whose root is 0. Each function finds or adds a child of `parent`. */
struct sw_growth {
    uint32_t (*add_frame)(void *tree, uint32_t parent, uint32_t frame);
    uint32_t (*add_marker)(void *tree, uint32_t parent, const char *name);
    void *tree;
};

struct sw_placer {
    const struct sw_profile *profile;
    const struct sw_filter *filter;
    struct sw_growth growth;
    struct sw_map placed; /* (root node, stack) to node + 1 */
    SW_VECTOR(uint32_t) pending;
    /* By index in the profile; each holds its answer + 1 once that is known. */
    uint32_t *thread_nodes, *process_nodes;
    uint32_t *process_parents; /* index + 1, or 0 */
};

struct sw_placer sw_placer_start(const struct sw_profile *profile, const struct sw_filter *filter,
                                 struct sw_growth growth);

/* The node in which the span's stack ends. It is never the root. */
uint32_t sw_placer_place(struct sw_placer *placer, const struct sw_span *span);

void sw_placer_end(struct sw_placer *placer);
