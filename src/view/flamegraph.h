/* A flame graph in one SVG file, with the root at the top.
 *
 * The frames that are wide enough to see are drawn here, so it reads without script. The whole tree
 * goes along as JSON, from which web/flamegraph.js redraws to zoom and search. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

/* An entry of the legend. */
struct sw_graph_key {
    const char *style; /* a class in web/flamegraph.css */
    const char *text;
    int x;
};

/* A frame of a graph that compares two profiles. */
struct sw_graph_change {
    const char *style;
    char *note; /* printable; the graph frees it */
    double old_percent, new_percent;
    bool is_real; /* so its caption says by how much */
};

/* Its texts are printable. */
struct sw_graph {
    const struct sw_tree *tree;
    const char *title, *subtitle;
    const char *why_empty; /* shown in place of a tree that weighs nothing */
    const struct sw_graph_key *legend;
    size_t legend_count;
    bool is_of_bytes;
    /* Without this, a frame is coloured by its origin, and its weight is its samples. */
    struct sw_graph_change (*change_of)(const void *context, uint32_t node);
    const void *context;
};

void sw_graph_write(const struct sw_graph *graph, struct sw_output *output);

void sw_flamegraph_write(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output);
