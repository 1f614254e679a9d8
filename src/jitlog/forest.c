#include "jitlog/forest.h"

#include "base/sort.h"
#include "jitlog/index.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_REDIRECTS = 1000 /* that are followed from one call */
};

const char *sw_jit_stage_name(enum sw_jit_stage_kind stage)
{
    static const char *const names[] = {"noopt", "opt", "asm"};
    return names[stage];
}

const char *sw_jit_role_name(enum sw_jit_role role)
{
    static const char *const names[] = {"loop", "entry", "bridge"};
    return names[role];
}

bool sw_jit_is_guard(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *name = sw_jit_text(forest, op->name);
    return strncmp(name, "guard_", 6) == 0 || strncmp(name, "vec_guard_", 10) == 0;
}

bool sw_jit_is_work(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    static const char *const marks[] = {"label",
                                        "increment_debug_counter",
                                        "enter_portal_frame",
                                        "leave_portal_frame",
                                        "jit_debug",
                                        "keepalive"};
    const char *name = sw_jit_text(forest, op->name);
    for (size_t i = 0; i < SW_COUNT(marks); i++)
        if (*name == *marks[i] && strcmp(name, marks[i]) == 0)
            return false;
    return true;
}

const struct sw_jit_trace *sw_jit_find_id(const struct sw_jit_forest *forest, uint64_t id)
{
    return forest->index ? sw_jit_linked(forest, sw_map_get(&forest->index->by_id, id)) : NULL;
}

uint32_t sw_jit_named_loop(const struct sw_jit_forest *forest, uint32_t descr)
{
    const char *text = sw_jit_text(forest, descr);
    if (strncmp(text, "<Loop", 5) != 0 || !isdigit((unsigned char)text[5]))
        return 0;
    return sw_map_get(&forest->index->by_id, strtoull(text + 5, NULL, 10));
}

void sw_jit_index_ranges(struct sw_jit_forest *forest)
{
    struct sw_jit_index *index = forest->index;
    for (uint32_t i = 0; i < forest->ranges.count; i++)
        SW_VECTOR_PUSH(&index->extents,
                       (struct sw_jit_extent){forest->ranges.items[i].start, .range = i});
    SW_VECTOR_SORT_BY(&index->extents, start);
    uint64_t reach = 0;
    SW_VECTOR_EACH (extent, &index->extents)
        extent->reach = reach = SW_MAX(reach, forest->ranges.items[extent->range].end);
}

static bool is_likelier(const struct sw_jit_range *range, const struct sw_jit_range *other,
                        uint64_t position)
{
    if ((range->position <= position) != (other->position <= position))
        return range->position <= position;
    return range->position <= position ? range > other : range < other;
}

static const struct sw_jit_range *find_range(const struct sw_jit_forest *forest, uint64_t address,
                                             uint64_t position)
{
    const struct sw_jit_extent *extents = forest->index->extents.items;
    size_t low = 0, high = forest->index->extents.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct sw_jit_range *best = NULL;
    while (low-- && extents[low].reach > address) {
        const struct sw_jit_range *range = &forest->ranges.items[extents[low].range];
        if (address < range->end && (!best || is_likelier(range, best, position)))
            best = range;
    }
    return best;
}

struct sw_jit_site sw_jit_find_address(const struct sw_jit_forest *forest, uint64_t address,
                                       uint64_t position)
{
    const struct sw_jit_range *range = forest->index ? find_range(forest, address, position) : NULL;
    if (!range)
        return (struct sw_jit_site){0};
    const struct sw_jit_trace *trace = &forest->traces.items[range->trace];
    const struct sw_jit_op *ops = trace->stages[SW_JIT_ASM].ops.items;
    uint64_t offset = address - range->start;
    size_t low = range->first_op, end = low + range->op_count, high = end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uint64_t)ops[middle].offset + ops[middle].size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct sw_jit_site){trace, low < end && ops[low].offset <= offset ? &ops[low] : NULL};
}

const struct sw_jit_range *sw_jit_range_of(const struct sw_jit_forest *forest,
                                           struct sw_jit_site site)
{
    if (!site.trace || !site.op || !site.trace->range_count)
        return NULL;
    size_t op = site.op - site.trace->stages[SW_JIT_ASM].ops.items;
    const struct sw_jit_range *range = &forest->ranges.items[site.trace->first_range];
    for (size_t count = site.trace->range_count; count > 1;) {
        size_t half = count / 2;
        range += range[half].first_op <= op ? half : 0;
        count -= half;
    }
    return op >= range->first_op && op - range->first_op < range->op_count ? range : NULL;
}

static uint32_t follow_call(const struct sw_jit_forest *forest, const struct sw_jit_op *op,
                            uint64_t position)
{
    uint32_t link = sw_jit_named_loop(forest, op->descr);
    uint64_t number = op->descr_number, since = link ? sw_jit_linked(forest, link)->position : 0;
    for (int i = 0; i < MOST_REDIRECTS; i++) {
        size_t found = sw_map_get(&forest->index->redirects, number);
        const struct sw_jit_redirect *redirect = found ? &forest->redirects.items[found - 1] : NULL;
        if (!redirect || redirect->position > position || redirect->position <= since)
            break;
        link = redirect->trace;
        number = redirect->new_number;
        since = redirect->position;
    }
    return link;
}

struct sw_jit_site sw_jit_follow(const struct sw_jit_forest *forest, struct sw_jit_site from,
                                 uint64_t position)
{
    if (!from.trace || !from.op || !from.op->descr_number)
        return (struct sw_jit_site){0};
    const char *name = sw_jit_text(forest, from.op->name);
    if (strncmp(name, "call_assembler", 14) == 0)
        return (struct sw_jit_site){
            .trace = sw_jit_linked(forest, follow_call(forest, from.op, position))};
    bool is_jump = strcmp(name, "jump") == 0;
    if (!is_jump && !sw_jit_is_guard(forest, from.op))
        return (struct sw_jit_site){0};
    uint32_t link = from.trace - forest->traces.items + 1;
    uint64_t to = sw_map_get(&forest->index->exits, sw_jit_exit_key(link, from.op->descr_number));
    const struct sw_jit_trace *trace = sw_jit_linked(forest, to >> 32);
    uint32_t op = (uint32_t)to;
    if (!trace || is_jump != (op != 0) || (!is_jump && trace->stitch_position > position))
        return (struct sw_jit_site){0};
    return (struct sw_jit_site){trace, op ? &trace->stages[SW_JIT_ASM].ops.items[op - 1] : NULL};
}

uint64_t sw_jit_hotness(const struct sw_jit_trace *trace)
{
    uint64_t most = trace->entries;
    SW_VECTOR_EACH (label, &trace->labels)
        most = SW_MAX(most, label->passes);
    return most;
}

uint64_t *sw_jit_runs(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace)
{
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    uint64_t *runs = sw_alloc(stage->ops.count + 1, sizeof *runs);
    /* Until its turn comes, an operation's slot holds what leaves there. */
    for (const struct sw_jit_trace *child = sw_jit_linked(forest, trace->first_child); child;
         child = sw_jit_linked(forest, child->next_sibling))
        runs[child->parent_op] += child->entries;
    uint64_t flow = 0;
    for (size_t i = 0, label = 0, pass = 0; i < stage->ops.count; i++) {
        for (; pass < stage->passes.count && stage->passes.items[pass].first_op == i; pass++)
            flow = trace->entries;
        if (label < trace->labels.count && trace->labels.items[label].op == i)
            flow = trace->labels.items[label++].passes;
        uint64_t leaving = runs[i];
        runs[i] = flow;
        flow -= SW_MIN(flow, leaving);
    }
    return runs;
}

void sw_jit_credit(struct sw_jit_forest *forest, struct sw_jit_site site, uint64_t samples)
{
    if (!site.trace)
        return;
    struct sw_jit_trace *trace = &forest->traces.items[site.trace - forest->traces.items];
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    forest->samples += samples;
    trace->samples += samples;
    if (!site.op)
        return;
    if (!trace->op_samples)
        trace->op_samples = sw_alloc(stage->ops.count, sizeof *trace->op_samples);
    trace->op_samples[site.op - stage->ops.items] += samples;
}

static void free_index(struct sw_jit_index *index)
{
    if (!index)
        return;
    sw_map_free(&index->by_id);
    sw_map_free(&index->exits);
    sw_map_free(&index->redirects);
    sw_map_free(&index->by_line);
    SW_VECTOR_FREE(&index->extents);
    SW_VECTOR_FREE(&index->sources);
    free(index);
}

void sw_jit_forest_free(struct sw_jit_forest *forest)
{
    SW_VECTOR_EACH (trace, &forest->traces) {
        for (int i = 0; i < SW_JIT_STAGE_COUNT; i++) {
            SW_VECTOR_FREE(&trace->stages[i].ops);
            SW_VECTOR_FREE(&trace->stages[i].points);
            SW_VECTOR_FREE(&trace->stages[i].passes);
        }
        SW_VECTOR_FREE(&trace->labels);
        free(trace->op_samples);
    }
    SW_VECTOR_EACH (range, &forest->ranges)
        SW_VECTOR_FREE(&range->code);
    SW_VECTOR_FREE(&forest->traces);
    SW_VECTOR_FREE(&forest->ranges);
    SW_VECTOR_FREE(&forest->places);
    SW_VECTOR_FREE(&forest->redirects);
    SW_VECTOR_FREE(&forest->callbacks);
    sw_strings_free(&forest->strings);
    free_index(forest->index);
    *forest = (struct sw_jit_forest){0};
}
