#include "profile/diff.h"

#include "profile/await_chains.h"
#include "profile/diff_match.h"

#include <math.h>
#include <string.h>

#define WEIGHT_OF_A_PERCENT 1e9

struct builder {
    struct sw_tree *tree;
    struct sw_map children;
    const uint32_t *frame_labels; /* of the side at hand */
    struct sw_tallier talliers[SW_SIDE_COUNT];
};

static uint32_t add_frame(void *context, uint32_t parent, uint32_t frame)
{
    struct builder *builder = context;
    return sw_tree_child(builder->tree, &builder->children, parent, builder->frame_labels[frame]);
}

static uint32_t add_marker(void *context, uint32_t parent, const char *name)
{
    struct builder *builder = context;
    uint32_t label = sw_labels_marker(&builder->tree->labels, name);
    return sw_tree_child(builder->tree, &builder->children, parent, label);
}

/* Spans from `first_chain` on are await chains. */
static void place_spans(struct builder *builder, struct sw_tallier *tallier,
                        const struct sw_filter *filter, size_t first_chain)
{
    const struct sw_profile *profile = tallier->profile;
    struct sw_placer placer =
        sw_placer_start(profile, filter, (struct sw_growth){add_frame, add_marker, builder});
    for (size_t i = 0; i < profile->spans.count; i++) {
        const struct sw_span *span = &profile->spans.items[i];
        if (span->count && sw_mode_counts(filter->mode, span->state))
            sw_tallier_add(tallier, span, sw_placer_place(&placer, span),
                           !sw_mode_counts(SW_MODE_CPU, span->state) || i >= first_chain);
    }
    sw_placer_end(&placer);
}

/* Returns each node's own tallies, and leaves the tree unfinished. */
static struct sw_change *grow_tree(struct builder *builder, struct sw_profile *profiles,
                                   const struct sw_filter *filter)
{
    size_t first_chains[SW_SIDE_COUNT];
    uint32_t *frame_labels[SW_SIDE_COUNT];
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        first_chains[side] = profiles[side].spans.count;
        if (filter->await_chains)
            sw_profile_show_await_chains(&profiles[side]);
        SW_VECTOR_EACH (thread, &profiles[side].threads)
            thread->tid = 0;
        frame_labels[side] = sw_alloc(profiles[side].frames.count, sizeof(uint32_t));
    }
    sw_tree_add_root(builder->tree);
    sw_diff_match(profiles, filter, &builder->tree->labels, frame_labels);
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        builder->frame_labels = frame_labels[side];
        builder->talliers[side].profile = &profiles[side];
        place_spans(builder, &builder->talliers[side], filter, first_chains[side]);
        free(frame_labels[side]);
    }
    size_t count = builder->tree->nodes.count;
    struct sw_change *own = sw_alloc(count, sizeof *own);
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        SW_AUTO_FREE struct sw_tally *tallies = sw_alloc(count, sizeof *tallies);
        sw_tallier_finish(&builder->talliers[side], tallies);
        for (size_t i = 0; i < count; i++)
            own[i].tallies[side] = tallies[i];
    }
    return own;
}

static void add_change(struct sw_change *sum, const struct sw_change *part)
{
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++)
        sw_tally_add(&sum->tallies[side], part->tallies[side]);
}

static void weigh_nodes(struct sw_diff *diff, const struct sw_change *own)
{
    size_t count = diff->tree.nodes.count;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        for (size_t i = 0; i < count; i++)
            sw_tally_add(&diff->wholes[side], own[i].tallies[side]);
        for (size_t i = 0; i < count; i++)
            diff->tree.nodes.items[i].self +=
                (uint64_t)ceil(WEIGHT_OF_A_PERCENT * 100 * own[i].tallies[side].samples /
                               diff->wholes[side].samples);
    }
}

/* Finishing renumbers the nodes; returns `own` by the new numbers. */
static struct sw_change *finish_tree(struct builder *builder, const struct sw_change *own)
{
    struct sw_tree *tree = builder->tree;
    size_t count = tree->nodes.count;
    SW_AUTO_FREE struct sw_node *grown = sw_alloc(count, sizeof *grown);
    memcpy(grown, tree->nodes.items, count * sizeof *grown);
    sw_tree_finish(tree, &builder->children, SW_ORDER_BY_TEXT);
    struct sw_map children = {0};
    for (size_t i = 1; i < count; i++)
        sw_map_put(&children,
                   (uint64_t)tree->nodes.items[i].parent << 32 | tree->nodes.items[i].label, i);
    SW_AUTO_FREE uint32_t *numbers = sw_alloc(count, sizeof *numbers);
    struct sw_change *moved = sw_alloc(count, sizeof *moved);
    for (size_t i = 1; i < count; i++) {
        numbers[i] =
            sw_map_get(&children, (uint64_t)numbers[grown[i].parent] << 32 | grown[i].label);
        moved[numbers[i]] = own[i];
    }
    sw_map_free(&children);
    return moved;
}

static int compare_functions(const void *left, const void *right)
{
    const struct sw_function_change *a = left, *b = right;
    double order = fabs(b->self.points) - fabs(a->self.points);
    if (!order)
        order = fabs(b->total.points) - fabs(a->total.points);
    if (!order)
        return strcmp(a->label->text, b->label->text);
    return order < 0 ? -1 : 1;
}

/* `stacks` has each node's own tallies, and is left with those of all beneath it too. */
static void sum_functions(struct sw_diff *diff)
{
    const struct sw_tree *tree = &diff->tree;
    SW_AUTO_FREE struct sw_function_change *sums = sw_alloc(tree->labels.count, sizeof *sums);
    SW_AUTO_FREE uint32_t *counted_until = sw_alloc(tree->labels.count, sizeof *counted_until);
    for (size_t i = 1; i < tree->nodes.count; i++)
        add_change(&sums[tree->nodes.items[i].label].self, &diff->stacks[i]);
    for (size_t i = tree->nodes.count - 1; i > 0; i--)
        add_change(&diff->stacks[tree->nodes.items[i].parent], &diff->stacks[i]);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct sw_node *node = &tree->nodes.items[i];
        if (i < counted_until[node->label])
            continue;
        counted_until[node->label] = node->end;
        sums[node->label].label = sw_tree_label(tree, i);
        add_change(&sums[node->label].total, &diff->stacks[i]);
    }
    for (size_t i = 0; i < tree->labels.count; i++)
        if (sums[i].label)
            SW_VECTOR_PUSH(&diff->functions, sums[i]);
}

static void judge(struct sw_diff *diff)
{
    double limit = sw_noise_limit(diff->tree.nodes.count);
    for (size_t i = 0; i < diff->tree.nodes.count; i++)
        sw_change_judge(&diff->stacks[i], diff->wholes, limit);
    limit = sw_noise_limit(2 * diff->functions.count);
    SW_VECTOR_EACH (function, &diff->functions) {
        sw_change_judge(&function->self, diff->wholes, limit);
        sw_change_judge(&function->total, diff->wholes, limit);
    }
    if (diff->functions.count)
        qsort(diff->functions.items, diff->functions.count, sizeof *diff->functions.items,
              compare_functions);
}

struct sw_diff sw_diff_build(struct sw_profile *profiles, const struct sw_filter *filter)
{
    struct sw_filter by_function = *filter;
    by_function.lines = SW_LINES_NONE;
    struct sw_diff diff = {0};
    struct builder builder = {.tree = &diff.tree};
    SW_AUTO_FREE struct sw_change *own = grow_tree(&builder, profiles, &by_function);
    weigh_nodes(&diff, own);
    diff.stacks = finish_tree(&builder, own);
    sum_functions(&diff);
    judge(&diff);
    return diff;
}

void sw_diff_free(struct sw_diff *diff)
{
    sw_tree_free(&diff->tree);
    free(diff->stacks);
    SW_VECTOR_FREE(&diff->functions);
}
