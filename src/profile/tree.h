/* The call tree of the samples that a filter counts, which every view starts from.
 *
 * Nodes lie in depth-first order, so a view is a loop and no depth of stack needs recursion. */
#pragma once

#include "profile/label.h"
#include "profile/placer.h"

struct sw_node {
    uint64_t self, total; /* samples, or as the filter's weight says */
    uint64_t compiled;    /* of `total`, with this frame running as a JIT's code */
    uint32_t parent, label;
    uint32_t depth;
    uint32_t end; /* one past its last descendant, which is where its next sibling is */
};

/* Node 0 is the root, labelled "all". */
struct sw_tree {
    SW_VECTOR(struct sw_node) nodes;
    struct sw_labels labels;
    bool has_compiled; /* any of the profile's frames is */
};

/* Of a node's children. */
enum sw_order {
    SW_ORDER_BY_TEXT,
    SW_ORDER_HOTTEST_FIRST,
};

struct sw_tree sw_tree_build(const struct sw_profile *profile, const struct sw_filter *filter,
                             enum sw_order order);
void sw_tree_free(struct sw_tree *tree);

static inline const struct sw_label *sw_tree_label(const struct sw_tree *tree, uint32_t node)
{
    return &tree->labels.items[tree->nodes.items[node].label];
}

/* To make a tree by hand, add its root, add nodes and their `self`, and then finish it, which fills
 * in the rest and renumbers the nodes. `children` starts empty; finishing frees it. */
void sw_tree_add_root(struct sw_tree *tree);
uint32_t sw_tree_child(struct sw_tree *tree, struct sw_map *children, uint32_t parent,
                       uint32_t label);
void sw_tree_finish(struct sw_tree *tree, struct sw_map *children, enum sw_order order);

struct sw_total {
    const struct sw_label *label;
    uint64_t self, total; /* a sample counts once in `total`, however deep the recursion */
    uint64_t compiled;    /* of `total`; in a recursion, the outermost call decides */
};

/* One for each label in the tree, by falling `self`. The caller frees them. */
struct sw_total *sw_tree_totals(const struct sw_tree *tree, size_t *count);
