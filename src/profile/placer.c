#include "profile/placer.h"

static uint32_t add_marker(const struct sw_placer *placer, uint32_t parent, const char *name)
{
    return placer->growth.add_marker(placer->growth.tree, parent, name);
}

static uint32_t add_frame(const struct sw_placer *placer, uint32_t parent, uint32_t frame)
{
    return placer->growth.add_frame(placer->growth.tree, parent, frame);
}

/* Only an earlier process can be a parent, which settles reused ids and rules out cycles. An id
 * of 0 is not known, and so is nobody's parent. */
static uint32_t *find_process_parents(const struct sw_profile *profile)
{
    uint32_t *parents = sw_alloc(profile->processes.count, sizeof *parents);
    struct sw_map by_pid = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        parents[i] = sw_map_get(&by_pid, profile->processes.items[i].parent_pid);
        if (profile->processes.items[i].pid)
            sw_map_put(&by_pid, profile->processes.items[i].pid, i + 1);
    }
    sw_map_free(&by_pid);
    return parents;
}

static uint32_t process_node(struct sw_placer *placer, uint32_t index)
{
    uint32_t number = index + 1;
    for (; number && !placer->process_nodes[number - 1];
         number = placer->process_parents[number - 1])
        SW_VECTOR_PUSH(&placer->pending, number - 1);
    uint32_t node = number ? placer->process_nodes[number - 1] - 1 : 0;
    while (placer->pending.count) {
        index = placer->pending.items[--placer->pending.count];
        const struct sw_profile_process *process = &placer->profile->processes.items[index];
        const char *command = sw_strings_get(&placer->profile->strings, process->command);
        SW_AUTO_FREE char *name = sw_format_text("process %d:\"%s\"", process->pid, command);
        node = add_marker(placer, node, name);
        placer->process_nodes[index] = node + 1;
    }
    return node;
}

static uint32_t thread_node(struct sw_placer *placer, uint32_t index)
{
    if (placer->thread_nodes[index])
        return placer->thread_nodes[index] - 1;
    const struct sw_profile_thread *thread = &placer->profile->threads.items[index];
    uint32_t node = placer->filter->process_roots ? process_node(placer, thread->process) : 0;
    if (placer->filter->thread_roots) {
        SW_AUTO_FREE char *id = thread->tid ? sw_format_text(" (%d)", thread->tid) : NULL;
        SW_AUTO_FREE char *name =
            sw_format_text("thread%s%s%s", id ? id : "", thread->name ? ": " : "",
                           sw_strings_get(&placer->profile->strings, thread->name));
        node = add_marker(placer, node, name);
    }
    placer->thread_nodes[index] = node + 1;
    return node;
}

/* Returns `root` itself if none of the stack's frames is shown. */
static uint32_t stack_node(struct sw_placer *placer, uint32_t root, uint32_t stack)
{
    const struct sw_profile *profile = placer->profile;
    uint64_t prefix = (uint64_t)root << 32;
    uint32_t known = 0;
    for (; stack && !(known = sw_map_get(&placer->placed, prefix | stack));
         stack = profile->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&placer->pending, stack);
    uint32_t node = known ? known - 1 : root;
    while (placer->pending.count) {
        stack = placer->pending.items[--placer->pending.count];
        uint32_t frame = profile->stacks.items[stack - 1].frame;
        if (sw_filter_shows(placer->filter, &profile->frames.items[frame]))
            node = add_frame(placer, node, frame);
        sw_map_put(&placer->placed, prefix | stack, node + 1);
    }
    return node;
}

static uint32_t stand_in_node(struct sw_placer *placer, uint32_t root, uint32_t stack)
{
    if (!stack)
        return add_marker(placer, root, SW_MARKER_EMPTY);
    if (placer->filter->no_native)
        return add_marker(placer, root, SW_MARKER_NATIVE);
    return add_frame(placer, add_marker(placer, root, SW_MARKER_INTERPRETER),
                     placer->profile->stacks.items[stack - 1].frame);
}

struct sw_placer sw_placer_start(const struct sw_profile *profile, const struct sw_filter *filter,
                                 struct sw_growth growth)
{
    return (struct sw_placer){
        .profile = profile,
        .filter = filter,
        .growth = growth,
        .thread_nodes = sw_alloc(profile->threads.count, sizeof(uint32_t)),
        .process_nodes = sw_alloc(profile->processes.count, sizeof(uint32_t)),
        .process_parents = find_process_parents(profile),
    };
}

uint32_t sw_placer_place(struct sw_placer *placer, const struct sw_span *span)
{
    uint32_t root = thread_node(placer, span->thread);
    uint32_t node = stack_node(placer, root, span->stack);
    return node == root ? stand_in_node(placer, root, span->stack) : node;
}

void sw_placer_end(struct sw_placer *placer)
{
    sw_map_free(&placer->placed);
    SW_VECTOR_FREE(&placer->pending);
    free(placer->thread_nodes);
    free(placer->process_nodes);
    free(placer->process_parents);
}
