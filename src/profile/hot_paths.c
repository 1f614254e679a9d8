#include "profile/hot_paths.h"

#include "profile/collector.h"

#include <string.h>

enum {
    MOST_PATHS = 8,
    LEAST_PERCENT = 1,         /* of all samples, for a path after the first */
    LEAST_REST_PERCENT = 3,    /* of all samples */
    BRANCH_PERCENT = 20,       /* of a line, for a callee to get a path of its own */
    NATIVE_BRANCH_PERCENT = 2, /* of a process, whose callees are all that there is to say */
    DOMINANT_PERCENT = 60,     /* of that callee, for the path to go further down */
};

static bool has_share(uint64_t part, uint64_t whole, unsigned percent)
{
    return (double)part * 100 >= (double)whole * percent;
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
    /* The way into the kernel is always the same, and says nothing. */
    while (work > first && sw_label_is_kernel(sw_tree_label(tree, work)))
        work--;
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

/* Counts every way from the line through the callees, not only the one that `follow` took, less
 * what earlier paths have counted. */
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
        if (so_far == length && !counted[i - line]) {
            samples += tree->nodes.items[i].self;
            counted[i - line] = true;
        }
    }
    return samples;
}

static void move_up(struct sw_hot_paths *hot, struct sw_hot_path *at)
{
    struct sw_hot_path path = *at;
    for (; at > hot->paths.items && at[-1].samples < path.samples; at--)
        at[0] = at[-1];
    *at = path;
}

struct finder {
    const struct sw_profile *profile;
    struct sw_hot_query query;
    struct sw_hot_paths *hot;
};

/* Keeps the paths in order, and only the hottest. */
static void add_path(const struct finder *finder, struct sw_hot_path path, uint32_t line)
{
    struct sw_hot_paths *hot = finder->hot;
    path.frame = sw_causes_frame(&hot->causes, line);
    path.line_samples = hot->causes.tree.nodes.items[line].total;
    SW_VECTOR_PUSH(&hot->paths, path);
    if (finder->query.every_line)
        return;
    move_up(hot, &hot->paths.items[hot->paths.count - 1]);
    hot->paths.count = SW_MIN(hot->paths.count, MOST_PATHS);
}

static bool is_worth_a_path(const struct finder *finder, uint64_t samples)
{
    const struct sw_hot_paths *hot = finder->hot;
    return samples && samples >= finder->query.least_samples &&
           (!hot->paths.count || finder->query.every_line ||
            has_share(samples, hot->samples, LEAST_PERCENT));
}

static struct sw_hot_path path_through(const struct finder *finder, uint32_t line, uint32_t callee,
                                       bool *counted)
{
    const struct sw_causes *causes = &finder->hot->causes;
    struct sw_hot_path path = follow(&causes->tree, line, callee);
    const struct sw_frame *frame = sw_causes_frame(causes, callee);
    path.is_collector = frame && sw_frame_is_collector(finder->profile, frame);
    path.samples = count_and_mark(&causes->tree, line, &path, counted);
    return path;
}

static void add_line(const struct finder *finder, uint32_t line)
{
    const struct sw_tree *tree = &finder->hot->causes.tree;
    const struct sw_node *nodes = tree->nodes.items;
    SW_AUTO_FREE bool *counted = sw_alloc(nodes[line].end - line, sizeof *counted);
    struct sw_hot_path rest = {.line = sw_tree_label(tree, line), .samples = nodes[line].total};
    unsigned branch_percent =
        sw_causes_frame(&finder->hot->causes, line) ? BRANCH_PERCENT : NATIVE_BRANCH_PERCENT;
    for (uint32_t callee = line + 1; callee < nodes[line].end; callee = nodes[callee].end) {
        if (!has_share(nodes[callee].total, nodes[line].total, branch_percent))
            break;
        struct sw_hot_path path = path_through(finder, line, callee, counted);
        if (!is_worth_a_path(finder, path.samples))
            break;
        add_path(finder, path, line);
        rest.samples -= path.samples;
        rest.is_rest = true;
    }
    if (is_worth_a_path(finder, rest.samples) &&
        (!rest.is_rest || has_share(rest.samples, finder->hot->samples, LEAST_REST_PERCENT)))
        add_path(finder, rest, line);
}

static void add_whole_line(const struct finder *finder, uint32_t line)
{
    const struct sw_tree *tree = &finder->hot->causes.tree;
    const struct sw_node *node = &tree->nodes.items[line];
    SW_AUTO_FREE bool *counted = sw_alloc(node->end - line, sizeof *counted);
    struct sw_hot_path path = {0};
    if (node->end > line + 1)
        path = path_through(finder, line, line + 1, counted);
    if (path.samples <= node->total / 2)
        path = (struct sw_hot_path){.line = sw_tree_label(tree, line), .samples = node->total};
    /* Lines come hottest first, which `add_path` would undo. */
    struct finder in_order = *finder;
    in_order.query.every_line = true;
    if (finder->query.every_line || finder->hot->paths.count < MOST_PATHS)
        add_path(&in_order, path, line);
}

/* "The rest" means nothing once hotter lines have pushed out the line's other paths. */
static void widen_lone_rest(struct sw_hot_paths *hot, uint32_t line)
{
    struct sw_hot_path *only = NULL;
    size_t count = 0;
    SW_VECTOR_EACH (path, &hot->paths) {
        if (path->line == sw_tree_label(&hot->causes.tree, line)) {
            only = path;
            count++;
        }
    }
    if (count != 1 || !only->is_rest)
        return;
    only->is_rest = false;
    only->samples = only->line_samples;
    move_up(hot, only);
}

struct sw_hot_paths sw_hot_paths_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter, struct sw_hot_query query)
{
    struct sw_hot_paths hot = {.causes = sw_causes_build(profile, filter, query.causes)};
    const struct sw_node *nodes = hot.causes.tree.nodes.items;
    hot.samples = query.causes.waiting ? sw_profile_samples(profile, SW_MODE_WALL) : nodes[0].total;
    struct finder finder = {profile, query, &hot};
    for (uint32_t line = 1; line < nodes[0].end; line = nodes[line].end)
        if (is_worth_a_path(&finder, nodes[line].total))
            (query.whole_lines ? add_whole_line : add_line)(&finder, line);
    for (uint32_t line = 1; line < nodes[0].end && !query.every_line; line = nodes[line].end)
        widen_lone_rest(&hot, line);
    return hot;
}

struct sw_hot_paths sw_hot_holds_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter, const sw_spans *holds,
                                      bool every_line)
{
    struct sw_filter holding = *filter;
    holding.mode = SW_MODE_GIL;
    holding.lines = SW_LINES_CURRENT;
    struct sw_hot_query query = {
        .causes.spans = holds, .every_line = every_line, .whole_lines = true};
    return sw_hot_paths_find(profile, &holding, query);
}

void sw_hot_paths_free(struct sw_hot_paths *hot)
{
    SW_VECTOR_FREE(&hot->paths);
    sw_causes_free(&hot->causes);
}

/* Empties the brackets of C++ and Rust templates, which bury the function's own name. */
char *sw_hot_callee_name(const struct sw_label *callee)
{
    if (sw_label_is_anonymous(callee))
        return sw_format_text("%s (%s)", callee->name, callee->file);
    if (sw_label_is_kernel(callee))
        return sw_format_text("%s %s", callee->library, callee->name);
    char *name = sw_copy_text(callee->brief), *end = name;
    if (strstr(name, "operator"))
        return name;
    int depth = 0;
    for (const char *at = callee->brief; *at; at++) {
        depth -= depth && *at == '>';
        if (!depth)
            *end++ = *at;
        depth += *at == '<' && at > callee->brief;
    }
    *end = 0;
    return name;
}

char *sw_hot_line_name(const struct sw_label *line)
{
    if (line->line)
        return sw_format_text("%s:%d %s", line->file, line->line, line->name);
    return sw_format_text("%s%s%s", line->file, *line->file ? " " : "", line->name);
}
