#include "profile/hot_paths.h"

#include <string.h>

enum {
    MOST_LINES = 6,
    LEAST_PERCENT = 1,      /* of all samples, for a line after the first */
    LEAST_REST_PERCENT = 3, /* of all samples */
    BRANCH_PERCENT = 20,    /* of a line, for a callee to get a path of its own */
    DOMINANT_PERCENT = 60,  /* of that callee, for the path to go further down */
};

static bool has_share(uint64_t part, uint64_t whole, unsigned percent)
{
    return (double)part * 100 >= (double)whole * percent;
}

/* The higher, the better a frame does as the line that a stack is counted under. Of two that are
 * equal, the inner one wins. */
static uint8_t rank_of(const struct sw_label *label)
{
    if (label->origin == SW_ORIGIN_OWN)
        return 3;
    if (label->origin == SW_ORIGIN_LIBRARY)
        return 2;
    return strcmp(label->name, SW_MARKER_INTERPRETER) == 0;
}

/* A row names a callee without its file, so it must count all of that name. */
static uint64_t function_key(const struct sw_label *label)
{
    return sw_hash_word((uintptr_t)label->brief) ^
           (sw_label_is_anonymous(label) ? (uintptr_t)label->file : 0);
}

/* Regroups the calls so that the root's children are the lines, with functions beneath them. Takes
 * the labels over. */
static struct sw_tree group_by_line(struct sw_tree *calls)
{
    struct sw_tree lines = {.labels = calls->labels};
    calls->labels = (struct sw_labels){0};
    SW_AUTO_FREE uint32_t *places = sw_alloc(calls->nodes.count, sizeof *places);
    SW_AUTO_FREE uint8_t *ranks = sw_alloc(calls->nodes.count, sizeof *ranks);
    struct sw_map children = {0}, functions = {0};
    SW_VECTOR_PUSH(&lines.nodes, (struct sw_node){0});
    for (size_t i = 1; i < calls->nodes.count; i++) {
        const struct sw_node *node = &calls->nodes.items[i];
        const struct sw_label *label = &lines.labels.items[node->label];
        ranks[i] = SW_MAX(rank_of(label), ranks[node->parent]);
        if (rank_of(label) == ranks[i]) {
            places[i] = sw_tree_child(&lines, &children, 0, node->label);
        } else {
            uint64_t key = function_key(label);
            if (!sw_map_get(&functions, key))
                sw_map_put(&functions, key, node->label); /* it stands for all the lines */
            places[i] =
                sw_tree_child(&lines, &children, places[node->parent], sw_map_get(&functions, key));
        }
        lines.nodes.items[places[i]].self += node->self;
    }
    sw_map_free(&functions);
    sw_tree_finish(&lines, &children, SW_ORDER_HOTTEST_FIRST);
    return lines;
}

static bool is_telling(const struct sw_label *label)
{
    return label->origin != SW_ORIGIN_MARKER && sw_label_has_symbol(label);
}

/* Where the program crossed into the library that `work` is in, or into the one that called that
 * if `work` is itself the way in. A Python callee, or a Cython method, is what the user wrote, and
 * beats either. */
static uint32_t find_entry(const struct sw_tree *tree, uint32_t first, uint32_t work)
{
    const struct sw_label *callee = sw_tree_label(tree, first);
    if (callee->origin == SW_ORIGIN_LIBRARY || strchr(callee->name, '.'))
        return first;
    uint32_t entry = work;
    for (uint32_t node = work; node-- > first;) {
        const struct sw_label *label = sw_tree_label(tree, node);
        if (!is_telling(label))
            continue;
        if (entry != work && label->library != sw_tree_label(tree, entry)->library)
            break;
        entry = node;
    }
    return entry;
}

/* The hottest child comes first, so a dominant path is a run of nodes. */
static struct sw_hot_path follow(const struct sw_tree *tree, uint32_t line, uint32_t first)
{
    const struct sw_node *nodes = tree->nodes.items;
    uint32_t last = first;
    while (nodes[last].end > last + 1 &&
           has_share(nodes[last + 1].total, nodes[first].total, DOMINANT_PERCENT))
        last++;
    uint32_t work = last;
    while (work > first && !is_telling(sw_tree_label(tree, work)))
        work--;
    uint32_t entry = find_entry(tree, first, work);
    if (entry == work) /* there is room for an address, which is better than nothing */
        work = last;
    struct sw_hot_path path = {.line = sw_tree_label(tree, line)};
    if (entry == work || is_telling(sw_tree_label(tree, entry)))
        path.callees[0] = sw_tree_label(tree, entry);
    if (sw_tree_label(tree, work) != path.callees[0])
        path.callees[path.callees[0] != NULL] = sw_tree_label(tree, work);
    return path;
}

/* Counts every way from the line through the callees, not only the one that `follow` took. */
static uint64_t count_and_mark(const struct sw_tree *tree, uint32_t line,
                               const struct sw_hot_path *path, bool *counted)
{
    SW_AUTO_FREE uint8_t *matched = sw_alloc(tree->nodes.items[line].end - line, 1);
    uint8_t length = path->callees[1] ? 2 : 1;
    uint64_t samples = 0;
    for (uint32_t i = line + 1; i < tree->nodes.items[line].end; i++) {
        uint8_t so_far = matched[tree->nodes.items[i].parent - line];
        so_far += so_far < length && sw_tree_label(tree, i) == path->callees[so_far];
        matched[i - line] = so_far;
        if (so_far == length) {
            samples += tree->nodes.items[i].self;
            counted[i - line] = true;
        }
    }
    return samples;
}

static void add_line(struct sw_hot_paths *hot, uint32_t line)
{
    const struct sw_tree *tree = &hot->tree;
    const struct sw_node *nodes = tree->nodes.items;
    SW_AUTO_FREE bool *counted = sw_alloc(nodes[line].end - line, sizeof *counted);
    struct sw_hot_path rest = {.line = sw_tree_label(tree, line), .samples = nodes[line].total};
    for (uint32_t callee = line + 1; callee < nodes[line].end; callee = nodes[callee].end) {
        if (!has_share(nodes[callee].total, nodes[line].total, BRANCH_PERCENT) ||
            !has_share(nodes[callee].total, hot->samples, LEAST_PERCENT))
            break;
        struct sw_hot_path path = follow(tree, line, callee);
        path.samples = count_and_mark(tree, line, &path, counted);
        uint64_t left = 0;
        for (uint32_t i = line; i < nodes[line].end; i++)
            left += counted[i - line] ? 0 : nodes[i].self;
        if (left < rest.samples) /* or else it repeats an earlier path */
            SW_VECTOR_PUSH(&hot->paths, path);
        rest.samples = left;
        rest.is_rest = true;
    }
    if (!rest.is_rest || has_share(rest.samples, hot->samples, LEAST_REST_PERCENT))
        SW_VECTOR_PUSH(&hot->paths, rest);
}

struct sw_hot_paths sw_hot_paths_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter)
{
    struct sw_filter merged = *filter;
    merged.thread_roots = merged.process_roots = false;
    struct sw_tree calls = sw_tree_build(profile, &merged, SW_ORDER_BY_TEXT);
    struct sw_hot_paths hot = {.tree = group_by_line(&calls)};
    sw_tree_free(&calls);
    const struct sw_node *nodes = hot.tree.nodes.items;
    hot.samples = nodes[0].total;
    for (uint32_t line = 1, count = 0; line < nodes[0].end && count < MOST_LINES; count++) {
        if (count && !has_share(nodes[line].total, hot.samples, LEAST_PERCENT))
            break;
        add_line(&hot, line);
        line = nodes[line].end;
    }
    return hot;
}

void sw_hot_paths_free(struct sw_hot_paths *hot)
{
    SW_VECTOR_FREE(&hot->paths);
    sw_tree_free(&hot->tree);
}
