#include "profile/task_groups.h"

#include <string.h>

const struct sw_task_phase_words sw_task_phases[SW_PHASE_COUNT] = {
    [SW_PHASE_WAITING] = {"waiting", NULL},
    [SW_PHASE_READY] = {"ready", "[ready to run]"},
    [SW_PHASE_RUNNING] = {"running", "[running]"},
    [SW_PHASE_MOVING] = {"moving", "[moving too fast]"},
};

struct branch {
    double tasks;
    uint32_t group, parent; /* the parent's index + 1 */
    uint32_t size;          /* in groups */
};

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (a->tasks != b->tasks)
        return a->tasks > b->tasks ? -1 : 1;
    return a->group < b->group ? -1 : 1;
}

/* Each group's index in depth-first order. */
static uint32_t *find_positions(const struct sw_task_groups *groups)
{
    SW_AUTO_FREE struct branch *branches = sw_alloc(groups->count, sizeof *branches);
    for (uint32_t i = groups->count; i-- > 0;) {
        const struct sw_task_group *group = &groups->items[i];
        branches[i].group = i;
        branches[i].tasks += group->tasks;
        branches[i].size++;
        if (group->has_parent) {
            branches[i].parent = group->awaiters[0].group + 1;
            branches[branches[i].parent - 1].tasks += branches[i].tasks;
            branches[branches[i].parent - 1].size += branches[i].size;
        }
    }
    qsort(branches, groups->count, sizeof *branches, compare_branches);
    uint32_t *positions = sw_alloc(groups->count, sizeof *positions);
    for (uint32_t i = 0, next = 0; i < groups->count; next += branches[i++].size) {
        if (i && branches[i].parent != branches[i - 1].parent)
            next = positions[branches[i].parent - 1] + 1;
        positions[branches[i].group] = next;
    }
    return positions;
}

void sw_task_groups_order(struct sw_task_groups *groups)
{
    if (!groups->count)
        return;
    SW_AUTO_FREE uint32_t *positions = find_positions(groups);
    SW_AUTO_FREE struct sw_task_group *ordered = sw_alloc(groups->count, sizeof *ordered);
    for (size_t i = 0; i < groups->count; i++) {
        struct sw_task_group *group = &ordered[positions[i]];
        *group = groups->items[i];
        for (uint32_t j = 0; j < group->awaiter_count; j++)
            group->awaiters[j].group = positions[group->awaiters[j].group];
        group->depth = group->has_parent ? ordered[group->awaiters[0].group].depth + 1 : 0;
    }
    memcpy(groups->items, ordered, groups->count * sizeof *ordered);
}

/* One loop's groups, while they are being collected. */
struct collection {
    const struct sw_profile *profile;
    struct sw_arena *arena;
    SW_VECTOR(struct sw_task_group) groups;
    struct sw_map by_stack; /* index + 1 */
};

static const char *marker_of(const struct sw_profile *profile, uint32_t frame)
{
    const struct sw_frame *item = &profile->frames.items[frame];
    return item->kind == SW_FRAME_MARKER ? sw_strings_get(&profile->strings, item->name) : "";
}

static bool begins_task(const struct sw_profile *profile, uint32_t frame)
{
    return !strncmp(marker_of(profile, frame), SW_MARKER_TASK, strlen(SW_MARKER_TASK));
}

static enum sw_task_phase phase_at(const struct sw_profile *profile, uint32_t stack)
{
    const char *marker = marker_of(profile, profile->stacks.items[stack - 1].frame);
    for (enum sw_task_phase phase = 0; phase < SW_PHASE_COUNT; phase++)
        if (sw_task_phases[phase].marker && !strcmp(marker, sw_task_phases[phase].marker))
            return phase;
    return SW_PHASE_WAITING;
}

static void name_group(struct sw_task_group *group, const char *marker, struct sw_arena *arena)
{
    size_t start = strlen(SW_MARKER_TASK " "), end = strlen(marker);
    if (end <= start + 1)
        return;
    group->names = sw_arena_alloc(arena, sizeof *group->names);
    group->names[group->name_count++] = sw_arena_copy_text(arena, marker + start, end - start - 1);
}

/* The last task on a stack. Moves `*stack` to the task that awaits it. */
static struct sw_task_group take_task(struct collection *collection, uint32_t *stack)
{
    enum {
        FRAME_LIMIT = SW_TASK_FRAME_LIMIT + 1
    };
    const struct sw_profile *profile = collection->profile;
    const struct sw_stack *stacks = profile->stacks.items;
    struct sw_task_group group = {.phase = phase_at(profile, *stack)};
    uint32_t last = group.phase == SW_PHASE_WAITING ? *stack : stacks[*stack - 1].caller;
    uint32_t first = last;
    for (; first && !begins_task(profile, stacks[first - 1].frame);
         first = stacks[first - 1].caller)
        if (++group.frame_count == FRAME_LIMIT)
            break;
    group.frames = sw_arena_alloc(collection->arena, (group.frame_count + 1) * sizeof(uint32_t));
    for (uint32_t i = group.frame_count; i-- > 0; last = stacks[last - 1].caller)
        group.frames[i] = stacks[last - 1].frame;
    bool has_marker = first && group.frame_count < FRAME_LIMIT;
    if (has_marker)
        name_group(&group, marker_of(profile, stacks[first - 1].frame), collection->arena);
    *stack = has_marker ? stacks[first - 1].caller : 0;
    return group;
}

/* Adds the groups that a stack has and the collection lacks, and returns its last. */
static struct sw_task_group *group_at(struct collection *collection, uint32_t stack)
{
    struct missing {
        uint32_t stack;
        struct sw_task_group group;
    };
    SW_VECTOR(struct missing) missing = {0};
    uint32_t number = 0;
    while (stack && !(number = sw_map_get(&collection->by_stack, stack))) {
        struct missing task = {.stack = stack};
        task.group = take_task(collection, &stack);
        SW_VECTOR_PUSH(&missing, task);
    }
    for (size_t i = missing.count; i-- > 0;) {
        struct sw_task_group group = missing.items[i].group;
        if (number) {
            group.has_parent = true;
            group.awaiters = sw_arena_alloc(collection->arena, sizeof *group.awaiters);
            group.awaiters[group.awaiter_count++].group = number - 1;
        }
        SW_VECTOR_PUSH(&collection->groups, group);
        number = collection->groups.count;
        sw_map_put(&collection->by_stack, missing.items[i].stack, number);
    }
    SW_VECTOR_FREE(&missing);
    return &collection->groups.items[number - 1];
}

static struct sw_task_groups finish(struct collection *collection)
{
    size_t size = collection->groups.count * sizeof(struct sw_task_group);
    struct sw_task_groups groups = {sw_arena_alloc(collection->arena, size),
                                    .count = collection->groups.count};
    memcpy(groups.items, collection->groups.items, size);
    sw_task_groups_order(&groups);
    SW_VECTOR_FREE(&collection->groups);
    sw_map_free(&collection->by_stack);
    return groups;
}

struct sw_task_loops sw_task_loops_of(const struct sw_profile *profile)
{
    struct sw_task_loops loops = {0};
    SW_AUTO_FREE struct collection *by_thread =
        sw_alloc(profile->threads.count + 1, sizeof *by_thread);
    double elapsed_ns = (double)SW_MAX(profile->counters.elapsed_ns, 1);
    SW_VECTOR_EACH (span, &profile->task_spans) {
        if (span->state != SW_ASYNC_WAITING || !span->stack)
            continue;
        struct collection *collection = &by_thread[span->thread];
        collection->profile = profile;
        collection->arena = &loops.arena;
        group_at(collection, span->stack)->tasks += (double)span->duration_ns / elapsed_ns;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (by_thread[thread].groups.count)
            SW_VECTOR_PUSH(&loops.all, (struct sw_task_loop){thread, finish(&by_thread[thread])});
    return loops;
}

void sw_task_loops_free(struct sw_task_loops *loops)
{
    SW_VECTOR_FREE(&loops->all);
    sw_arena_free(&loops->arena);
}
