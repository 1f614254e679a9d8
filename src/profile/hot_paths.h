/* The short answer to "where does the time go?": the user's hottest lines, each with what it spends
 * its time in. */
#pragma once

#include "profile/tree.h"

/* Counts the samples that profile/causes.h puts under `line`, and in which the callees lie beneath
 * it, in that order. No sample counts in two paths. */
struct sw_hot_path {
    const struct sw_label *line;
    const struct sw_label *callees[2]; /* either or both may be NULL */
    bool is_rest;                      /* just those of the line's that no other path counts */
    uint64_t samples;
};

struct sw_hot_query {
    bool waiting;           /* look at the samples that the mode leaves out, as a share of all */
    uint64_t least_samples; /* of a path */
};

struct sw_hot_paths {
    SW_VECTOR(struct sw_hot_path) paths; /* hottest first */
    uint64_t samples;                    /* what the paths are shares of */
    struct sw_tree tree;                 /* owns the labels */
};

struct sw_hot_paths sw_hot_paths_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter, struct sw_hot_query query);
void sw_hot_paths_free(struct sw_hot_paths *hot);
