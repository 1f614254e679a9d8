/* The short answer to "where does the time go?": the user's hottest lines, each with what it spends
 * its time in. */
#pragma once

#include "profile/tree.h"

/* Counts the samples whose innermost line of the user's own is `line`, and in which the callees lie
 * beneath it, in that order. Where a stack has no such line, its innermost Python frame stands in,
 * and where it has no Python, its innermost frame. */
struct sw_hot_path {
    const struct sw_label *line;
    const struct sw_label *callees[2]; /* either or both may be NULL */
    bool is_rest;                      /* just those of the line's that no other path counts */
    uint64_t samples;
};

struct sw_hot_paths {
    SW_VECTOR(struct sw_hot_path) paths; /* the hottest line's come first */
    uint64_t samples;                    /* all that the filter counts */
    struct sw_tree tree;                 /* owns the labels */
};

struct sw_hot_paths sw_hot_paths_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter);
void sw_hot_paths_free(struct sw_hot_paths *hot);
