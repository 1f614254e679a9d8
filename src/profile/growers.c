#include "profile/growers.h"

#include <string.h>

static void add(struct sw_grown *sum, struct sw_grown part)
{
    sum->at_peak += part.at_peak;
    sum->in_all += part.in_all;
}

static int compare_growers(const void *left, const void *right)
{
    const struct sw_grower *a = left, *b = right;
    const uint64_t keys[][2] = {{a->self.at_peak, b->self.at_peak},
                                {a->self.in_all, b->self.in_all},
                                {a->total.at_peak, b->total.at_peak},
                                {a->total.in_all, b->total.in_all}};
    for (size_t i = 0; i < SW_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] > keys[i][1] ? -1 : 1;
    return strcmp(a->label->text, b->label->text);
}

/* Makes a row for each label, and the tree of the peak, which has the same nodes as the other. */
static struct sw_growers begin(const struct sw_profile *profile, struct sw_filter filter,
                               enum sw_lines lines, struct sw_tree *peak)
{
    filter.lines = lines;
    filter.thread_roots = filter.process_roots = false;
    filter.processes_together = true;
    filter.weight = SW_WEIGHT_PEAK;
    *peak = sw_tree_build(profile, &filter, SW_ORDER_BY_TEXT);
    filter.weight = SW_WEIGHT_GROWTH;
    struct sw_growers growers = {.tree = sw_tree_build(profile, &filter, SW_ORDER_BY_TEXT)};
    growers.sum = (struct sw_grown){peak->nodes.items[0].total, growers.tree.nodes.items[0].total};
    growers.count = growers.capacity = growers.tree.labels.count;
    growers.items = sw_alloc(growers.count, sizeof *growers.items);
    for (size_t i = 0; i < growers.count; i++)
        growers.items[i].label = &growers.tree.labels.items[i];
    return growers;
}

static void end(struct sw_growers *growers, struct sw_tree *peak)
{
    sw_tree_free(peak);
    SW_VECTOR_KEEP(grower, growers, grower->self.in_all || grower->total.in_all);
    if (growers->count)
        qsort(growers->items, growers->count, sizeof *growers->items, compare_growers);
}

struct sw_growers sw_growers_by_function(const struct sw_profile *profile,
                                         const struct sw_filter *filter)
{
    struct sw_tree peak;
    struct sw_growers growers = begin(profile, *filter, SW_LINES_FIRST, &peak);
    size_t count;
    SW_AUTO_FREE struct sw_total *in_all = sw_tree_totals(&growers.tree, &count);
    SW_AUTO_FREE struct sw_total *at_peak = sw_tree_totals(&peak, &count);
    for (size_t i = 0; i < count; i++) {
        struct sw_grower *row = &growers.items[in_all[i].label - growers.tree.labels.items];
        row->self.in_all = in_all[i].self;
        row->total.in_all = in_all[i].total;
        row = &growers.items[at_peak[i].label - peak.labels.items];
        row->self.at_peak = at_peak[i].self;
        row->total.at_peak = at_peak[i].total;
    }
    end(&growers, &peak);
    return growers;
}

static void find_frames(struct sw_growers *growers, const struct sw_profile *profile,
                        struct sw_filter filter)
{
    filter.lines = SW_LINES_CURRENT;
    struct sw_map rows = {0};
    struct sw_labels labels = {0};
    SW_VECTOR_EACH (row, growers)
        sw_map_put(&rows, sw_hash_bytes(row->label->text, strlen(row->label->text)),
                   (uintptr_t)row);
    SW_VECTOR_EACH (frame, &profile->frames) {
        if (!sw_profile_source(profile, frame->file, frame->line))
            continue;
        uint32_t label = sw_labels_frame(&labels, profile, &filter, frame);
        const char *text = labels.items[label].text;
        struct sw_grower *row = sw_map_get_pointer(&rows, sw_hash_bytes(text, strlen(text)));
        if (row)
            row->frame = frame;
    }
    sw_labels_free(&labels);
    sw_map_free(&rows);
}

struct sw_growers sw_growers_by_line(const struct sw_profile *profile,
                                     const struct sw_filter *filter)
{
    struct sw_tree peak;
    struct sw_growers growers = begin(profile, *filter, SW_LINES_CURRENT, &peak);
    const struct sw_tree *tree = &growers.tree;
    SW_AUTO_FREE uint32_t *lines = sw_alloc(tree->nodes.count, sizeof *lines); /* nodes */
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct sw_node *node = &tree->nodes.items[i];
        uint32_t above = lines[node->parent];
        enum sw_origin origin = sw_tree_label(tree, above)->origin;
        bool takes_over = origin > SW_ORIGIN_LIBRARY || sw_tree_label(tree, i)->origin <= origin;
        lines[i] = takes_over ? i : above;
        add(&growers.items[tree->nodes.items[lines[i]].label].self,
            (struct sw_grown){peak.nodes.items[i].self, node->self});
    }
    end(&growers, &peak);
    find_frames(&growers, profile, *filter);
    return growers;
}

void sw_growers_free(struct sw_growers *growers)
{
    SW_VECTOR_FREE(growers);
    sw_tree_free(&growers->tree);
}
