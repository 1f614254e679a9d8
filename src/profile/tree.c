#include "profile/tree.h"

#include <string.h>

void sw_tree_add_root(struct sw_tree *tree)
{
    SW_VECTOR_PUSH(&tree->nodes, (struct sw_node){.label = sw_labels_marker(&tree->labels, "all")});
}

uint32_t sw_tree_child(struct sw_tree *tree, struct sw_map *children, uint32_t parent,
                       uint32_t label)
{
    uint64_t key = (uint64_t)parent << 32 | label;
    uint32_t node = sw_map_get(children, key);
    if (node)
        return node;
    SW_VECTOR_PUSH(&tree->nodes, (struct sw_node){.parent = parent, .label = label});
    sw_map_put(children, key, tree->nodes.count - 1);
    return tree->nodes.count - 1;
}

struct ordering {
    const struct sw_tree *tree;
    enum sw_order order;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct sw_tree *tree = ordering->tree;
    const struct sw_node *a = &tree->nodes.items[*(const uint32_t *)left];
    const struct sw_node *b = &tree->nodes.items[*(const uint32_t *)right];
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (ordering->order == SW_ORDER_HOTTEST_FIRST && a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(tree->labels.items[a->label].text, tree->labels.items[b->label].text);
}

void sw_tree_finish(struct sw_tree *tree, struct sw_map *children, enum sw_order order)
{
    sw_map_free(children);
    size_t count = tree->nodes.count;
    SW_AUTO_FREE struct sw_node *old = tree->nodes.items;
    SW_AUTO_FREE uint32_t *descendants = sw_alloc(count, sizeof *descendants);
    SW_AUTO_FREE uint32_t *sorted = sw_alloc(count, sizeof *sorted);
    old[0].total = old[0].self;
    for (size_t i = count - 1; i > 0; i--) {
        old[i].total += old[i].self;
        old[old[i].parent].total += old[i].total;
        descendants[old[i].parent] += descendants[i] + 1;
        sorted[i] = i;
    }
    qsort_r(sorted + 1, count - 1, sizeof *sorted, compare_nodes, &(struct ordering){tree, order});

    /* A parent is older than its children, so it has its place before they ask for theirs. Until
     * the last of them has, its `end` is the next free place. */
    SW_AUTO_FREE uint32_t *places = sw_alloc(count, sizeof *places);
    struct sw_node *nodes = sw_alloc(count, sizeof *nodes);
    nodes[0] = old[0];
    nodes[0].end = 1;
    for (size_t i = 1; i < count; i++) {
        struct sw_node node = old[sorted[i]];
        node.parent = places[node.parent];
        uint32_t place = places[sorted[i]] = nodes[node.parent].end;
        nodes[node.parent].end += descendants[sorted[i]] + 1;
        node.depth = nodes[node.parent].depth + 1;
        node.end = place + 1;
        nodes[place] = node;
    }
    tree->nodes.items = nodes;
    tree->nodes.capacity = count;
}

void sw_tree_free(struct sw_tree *tree)
{
    SW_VECTOR_FREE(&tree->nodes);
    sw_labels_free(&tree->labels);
}

static int compare_totals(const void *left, const void *right)
{
    const struct sw_total *a = left, *b = right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strcmp(a->label->text, b->label->text);
}

struct sw_total *sw_tree_totals(const struct sw_tree *tree, size_t *count)
{
    struct sw_total *totals = sw_alloc(tree->labels.count, sizeof *totals);
    SW_AUTO_FREE uint32_t *counted_until = sw_alloc(tree->labels.count, sizeof *counted_until);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct sw_node *node = &tree->nodes.items[i];
        totals[node->label].label = sw_tree_label(tree, i);
        totals[node->label].self += node->self;
        if (i >= counted_until[node->label]) {
            totals[node->label].total += node->total;
            totals[node->label].compiled += node->compiled;
            counted_until[node->label] = node->end;
        }
    }
    *count = 0;
    for (size_t i = 0; i < tree->labels.count; i++)
        if (totals[i].label)
            totals[(*count)++] = totals[i];
    qsort(totals, *count, sizeof *totals, compare_totals);
    return totals;
}
