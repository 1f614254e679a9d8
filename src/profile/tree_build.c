/* From a profile's spans to its call tree. */
#include "profile/tree.h"

struct builder {
    const struct sw_profile *profile;
    const struct sw_filter *filter;
    struct sw_tree tree;
    struct sw_map children;
    struct sw_map placed; /* (root node, stack) to node + 1 */
    SW_VECTOR(uint32_t) pending;
    /* By index in the profile; each holds its answer + 1 once that is known. */
    uint32_t *frame_labels, *thread_nodes, *process_nodes;
    uint32_t *process_parents; /* index + 1, or 0 */
};

static uint32_t add_marker(struct builder *builder, uint32_t parent, const char *name)
{
    uint32_t label = sw_labels_marker(&builder->tree.labels, name);
    return sw_tree_child(&builder->tree, &builder->children, parent, label);
}

static uint32_t add_frame(struct builder *builder, uint32_t parent, uint32_t frame)
{
    uint32_t *label = &builder->frame_labels[frame];
    if (!*label)
        *label = 1 + sw_labels_frame(&builder->tree.labels, builder->profile, builder->filter,
                                     &builder->profile->frames.items[frame]);
    return sw_tree_child(&builder->tree, &builder->children, parent, *label - 1);
}

/* Only an earlier process can be a parent, which settles reused ids and rules out cycles. */
static uint32_t *find_process_parents(const struct sw_profile *profile)
{
    uint32_t *parents = sw_alloc(profile->processes.count, sizeof *parents);
    struct sw_map by_pid = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        parents[i] = sw_map_get(&by_pid, profile->processes.items[i].parent_pid);
        sw_map_put(&by_pid, profile->processes.items[i].pid, i + 1);
    }
    sw_map_free(&by_pid);
    return parents;
}

static uint32_t process_node(struct builder *builder, uint32_t index)
{
    uint32_t number = index + 1;
    for (; number && !builder->process_nodes[number - 1];
         number = builder->process_parents[number - 1])
        SW_VECTOR_PUSH(&builder->pending, number - 1);
    uint32_t node = number ? builder->process_nodes[number - 1] - 1 : 0;
    while (builder->pending.count) {
        index = builder->pending.items[--builder->pending.count];
        const struct sw_profile_process *process = &builder->profile->processes.items[index];
        const char *command = sw_strings_get(&builder->profile->strings, process->command);
        SW_AUTO_FREE char *name = sw_format_text("process %d:\"%s\"", process->pid, command);
        node = add_marker(builder, node, name);
        builder->process_nodes[index] = node + 1;
    }
    return node;
}

static uint32_t thread_node(struct builder *builder, uint32_t index)
{
    if (builder->thread_nodes[index])
        return builder->thread_nodes[index] - 1;
    const struct sw_profile_thread *thread = &builder->profile->threads.items[index];
    uint32_t node = builder->filter->process_roots ? process_node(builder, thread->process) : 0;
    if (builder->filter->thread_roots) {
        SW_AUTO_FREE char *name =
            sw_format_text("thread (%d)%s%s", thread->tid, thread->name ? ": " : "",
                           sw_strings_get(&builder->profile->strings, thread->name));
        node = add_marker(builder, node, name);
    }
    builder->thread_nodes[index] = node + 1;
    return node;
}

/* Returns `root` itself if none of the stack's frames is shown. */
static uint32_t stack_node(struct builder *builder, uint32_t root, uint32_t stack)
{
    const struct sw_profile *profile = builder->profile;
    uint64_t prefix = (uint64_t)root << 32;
    uint32_t known = 0;
    for (; stack && !(known = sw_map_get(&builder->placed, prefix | stack));
         stack = profile->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&builder->pending, stack);
    uint32_t node = known ? known - 1 : root;
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        uint32_t frame = profile->stacks.items[stack - 1].frame;
        if (sw_filter_shows(builder->filter, &profile->frames.items[frame]))
            node = add_frame(builder, node, frame);
        sw_map_put(&builder->placed, prefix | stack, node + 1);
    }
    return node;
}

static uint32_t stand_in_node(struct builder *builder, uint32_t root, uint32_t stack)
{
    if (!stack)
        return add_marker(builder, root, SW_MARKER_EMPTY);
    if (builder->filter->no_native)
        return add_marker(builder, root, SW_MARKER_NATIVE);
    return add_frame(builder, add_marker(builder, root, SW_MARKER_INTERPRETER),
                     builder->profile->stacks.items[stack - 1].frame);
}

struct sw_tree sw_tree_build(const struct sw_profile *profile, const struct sw_filter *filter,
                             enum sw_order order)
{
    struct builder builder = {
        .profile = profile,
        .filter = filter,
        .frame_labels = sw_alloc(profile->frames.count, sizeof(uint32_t)),
        .thread_nodes = sw_alloc(profile->threads.count, sizeof(uint32_t)),
        .process_nodes = sw_alloc(profile->processes.count, sizeof(uint32_t)),
        .process_parents = find_process_parents(profile),
    };
    uint32_t all = sw_labels_marker(&builder.tree.labels, "all");
    SW_VECTOR_PUSH(&builder.tree.nodes, (struct sw_node){.label = all});
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!span->count || !sw_mode_counts(filter->mode, span->state))
            continue;
        uint32_t root = thread_node(&builder, span->thread);
        uint32_t node = stack_node(&builder, root, span->stack);
        if (node == root)
            node = stand_in_node(&builder, root, span->stack);
        builder.tree.nodes.items[node].self += span->count;
    }
    sw_map_free(&builder.placed);
    SW_VECTOR_FREE(&builder.pending);
    free(builder.frame_labels);
    free(builder.thread_nodes);
    free(builder.process_nodes);
    free(builder.process_parents);
    sw_tree_finish(&builder.tree, &builder.children, order);
    return builder.tree;
}
