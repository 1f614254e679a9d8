#include "jitlog/builder.h"

#include "base/saturating.h"
#include "jitlog/index.h"

#include <string.h>

enum {
    OFFSET_WRAP = 1 << 16,
    RANGE_LIMIT = 1 << 30,
};

#define TRIM(vector)                                                                               \
    ((vector)->capacity > (vector)->count && (vector)->count                                       \
         ? (void)((vector)->items =                                                                \
                      sw_resize((vector)->items, (vector)->capacity = (vector)->count,             \
                                sizeof *(vector)->items))                                          \
         : (void)0)

static struct sw_jit_trace *linked(const struct sw_jit_builder *builder, uint32_t link)
{
    return link ? &builder->forest->traces.items[link - 1] : NULL;
}

static struct sw_jit_trace *latest(const struct sw_jit_builder *builder)
{
    return linked(builder, builder->forest->traces.count);
}

static struct sw_jit_range *open_range(const struct sw_jit_builder *builder)
{
    struct sw_jit_forest *forest = builder->forest;
    return builder->has_range ? &forest->ranges.items[forest->ranges.count - 1] : NULL;
}

static bool is_lowered(const struct sw_jit_builder *builder)
{
    return builder->stage && builder->stage == &latest(builder)->stages[SW_JIT_ASM];
}

static void add(uint64_t *sum, uint64_t count)
{
    *sum = sw_add_saturating(*sum, count);
}

/* The code reaches to the range's end, which tells whether its first offset had wrapped. */
static void end_range(struct sw_jit_range *range, struct sw_jit_stage *stage)
{
    uint64_t missing = range->end - range->start - range->code_offset - range->code.count;
    if (range->code.count && missing % OFFSET_WRAP == 0 && missing < RANGE_LIMIT) {
        range->code_offset += missing;
        for (size_t i = range->first_op; missing && i < stage->ops.count; i++)
            stage->ops.items[i].offset += missing;
    }
    TRIM(&range->code);
}

/* What precedes the first merge point finishes the guard's bytecode, or else starts the first. */
static void place_leading_ops(const struct sw_jit_builder *builder, struct sw_jit_stage *stage)
{
    const struct sw_jit_pass *pass = &stage->passes.items[stage->passes.count - 1];
    struct sw_jit_merge_point first = {stage->ops.count, latest(builder)->place};
    if (pass->first_point < stage->points.count)
        first = stage->points.items[pass->first_point];
    for (size_t i = pass->first_op; i < first.before; i++)
        stage->ops.items[i].place = builder->guard_place ? builder->guard_place : first.place;
}

static void end_pass(struct sw_jit_builder *builder)
{
    struct sw_jit_stage *stage = builder->stage;
    if (!stage)
        return;
    if (!is_lowered(builder))
        place_leading_ops(builder, stage);
    else if (builder->follows_opt)
        sw_jit_place_lowered(builder->forest, latest(builder));
    builder->follows_opt = stage == &latest(builder)->stages[SW_JIT_OPT];
    if (builder->has_range)
        end_range(open_range(builder), stage);
    builder->stage = NULL;
    builder->has_range = builder->has_lost_code = false;
    builder->place = 0;
}

static void end_trace(struct sw_jit_builder *builder)
{
    struct sw_jit_trace *trace = latest(builder);
    end_pass(builder);
    if (!trace)
        return;
    if (!trace->place)
        trace->place = builder->guard_place;
    for (int i = 0; i < SW_JIT_STAGE_COUNT; i++) {
        TRIM(&trace->stages[i].ops);
        TRIM(&trace->stages[i].points);
        TRIM(&trace->stages[i].passes);
    }
}

/* The latest guard or label of `asm` with that descr number. */
static const struct sw_jit_op *find_anchor(const struct sw_jit_builder *builder, uint64_t number,
                                           uint32_t *link)
{
    uint64_t site = sw_map_get(&builder->anchors, number);
    *link = site >> 32;
    return *link ? &linked(builder, *link)->stages[SW_JIT_ASM].ops.items[(uint32_t)site - 1] : NULL;
}

void sw_jit_build_trace(struct sw_jit_builder *builder, uint64_t id, bool says_loop,
                        uint64_t guard_number, uint32_t driver)
{
    struct sw_jit_forest *forest = builder->forest;
    end_trace(builder);
    /* A guess, which stands only for a trace that never gets a stitch or a counter. */
    uint32_t link;
    const struct sw_jit_op *guard = says_loop ? NULL : find_anchor(builder, guard_number, &link);
    enum sw_jit_role role = guard ? SW_JIT_BRIDGE : SW_JIT_ENTRY;
    builder->guard_place = guard ? guard->place : 0;
    SW_VECTOR_PUSH(&forest->traces, (struct sw_jit_trace){
                                        .id = id,
                                        .position = builder->position,
                                        .guard_number = guard_number,
                                        .role = says_loop ? SW_JIT_LOOP : role,
                                        .says_loop = says_loop,
                                        .driver = driver,
                                        .first_range = forest->ranges.count,
                                    });
    sw_map_put(&forest->index->by_id, id, forest->traces.count);
}

bool sw_jit_build_stage(struct sw_jit_builder *builder, enum sw_jit_stage_kind kind)
{
    if (!latest(builder))
        return false;
    end_pass(builder);
    struct sw_jit_stage *stage = builder->stage = &latest(builder)->stages[kind];
    SW_VECTOR_PUSH(&stage->passes, (struct sw_jit_pass){stage->ops.count, stage->points.count, 0});
    return true;
}

bool sw_jit_build_inputs(struct sw_jit_builder *builder, uint32_t inputs)
{
    if (builder->stage)
        builder->stage->passes.items[builder->stage->passes.count - 1].inputs = inputs;
    return builder->stage;
}

bool sw_jit_build_range(struct sw_jit_builder *builder, uint64_t start, uint64_t end)
{
    struct sw_jit_forest *forest = builder->forest;
    if (!is_lowered(builder) || builder->has_range || end < start || end - start > RANGE_LIMIT)
        return false;
    SW_VECTOR_PUSH(&forest->ranges,
                   (struct sw_jit_range){start, end, builder->position, forest->traces.count - 1,
                                         .first_op = builder->stage->ops.count});
    latest(builder)->range_count++;
    sw_map_put(&builder->starts, start, forest->traces.count);
    return builder->has_range = true;
}

static void add_owner(struct sw_jit_builder *builder, uint64_t number, uint32_t link,
                      uint32_t label)
{
    struct sw_map *by_number = &builder->owners_by_number[label != 0];
    SW_VECTOR_PUSH(&builder->owners, (struct sw_jit_owner){link, .label = label});
    uint64_t ends = sw_map_get(by_number, number), added = builder->owners.count;
    if (ends)
        builder->owners.items[(uint32_t)ends - 1].next = added;
    sw_map_put(by_number, number, (ends ? ends >> 32 : added) << 32 | added);
}

/* For the operation of `asm` that has just been added. */
static void index_op(struct sw_jit_builder *builder, const struct sw_jit_op *op)
{
    struct sw_jit_forest *forest = builder->forest;
    struct sw_jit_trace *trace = latest(builder);
    const char *name = sw_jit_text(forest, op->name);
    uint32_t link = forest->traces.count, count = builder->stage->ops.count;
    bool is_label = strcmp(name, "label") == 0;
    if (is_label || sw_jit_is_guard(forest, op))
        sw_map_put(&builder->anchors, op->descr_number, sw_jit_pack(link, count));
    if (is_label) {
        SW_VECTOR_PUSH(&trace->labels, (struct sw_jit_label){.op = count - 1});
        add_owner(builder, op->descr_number, link, trace->labels.count);
    }
    uint64_t label = strcmp(name, "jump") ? 0 : sw_map_get(&builder->anchors, op->descr_number);
    if (label)
        sw_map_put(&forest->index->exits, sw_jit_exit_key(link, op->descr_number), label);
    uint32_t callee = sw_jit_named_loop(forest, op->descr);
    if (callee)
        sw_map_put(&builder->tokens, op->descr_number, callee);
}

bool sw_jit_build_op(struct sw_jit_builder *builder, struct sw_jit_op op)
{
    struct sw_jit_range *range = open_range(builder);
    if (!builder->stage)
        return false;
    op.place = builder->place;
    if (range) {
        op.offset = range->code_offset + range->code.count;
        range->op_count++;
    }
    SW_VECTOR_PUSH(&builder->stage->ops, op);
    if (op.descr_number && is_lowered(builder))
        index_op(builder, &op);
    return true;
}

bool sw_jit_build_code(struct sw_jit_builder *builder, uint16_t offset, struct sw_bytes code)
{
    struct sw_jit_range *range = open_range(builder);
    if (!range || !range->op_count)
        return builder->stage;
    struct sw_jit_op *op = &builder->stage->ops.items[builder->stage->ops.count - 1];
    if (!range->code.count && offset >= range->code_offset)
        op->offset = range->code_offset = offset;
    uint64_t at = (uint64_t)range->code_offset + range->code.count;
    builder->has_lost_code |= at % OFFSET_WRAP != offset || at + code.size > RANGE_LIMIT;
    if (builder->has_lost_code || !code.size)
        return true;
    SW_VECTOR_RESERVE(&range->code, range->code.count + code.size);
    memcpy(range->code.items + range->code.count, code.data, code.size);
    range->code.count += code.size;
    op->size += code.size;
    return true;
}

static uint32_t add_place(struct sw_jit_builder *builder, const struct sw_jit_place *place)
{
    struct sw_jit_forest *forest = builder->forest;
    uint64_t key = sw_hash_bytes(place, sizeof *place);
    for (uint32_t known; (known = sw_map_get(&builder->places, key)); key++)
        if (memcmp(&forest->places.items[known - 1], place, sizeof *place) == 0)
            return known;
    SW_VECTOR_PUSH(&forest->places, *place);
    sw_map_put(&builder->places, key, forest->places.count);
    return forest->places.count;
}

bool sw_jit_build_merge_point(struct sw_jit_builder *builder, const struct sw_jit_place *place)
{
    if (!builder->stage)
        return false;
    builder->place = add_place(builder, place);
    SW_VECTOR_PUSH(&builder->stage->points,
                   (struct sw_jit_merge_point){builder->stage->ops.count, builder->place});
    if (!latest(builder)->place)
        latest(builder)->place = builder->place;
    return true;
}

static void adopt(struct sw_jit_builder *builder, uint32_t parent, uint32_t link)
{
    struct sw_jit_trace *sibling = linked(builder, sw_map_get(&builder->last_children, parent));
    *(sibling ? &sibling->next_sibling : &linked(builder, parent)->first_child) = link;
    sw_map_put(&builder->last_children, parent, link);
    linked(builder, link)->parent = parent;
    /* PyPy leaves a loop's driver out, but its bridges have the same. */
    if (!linked(builder, parent)->driver)
        linked(builder, parent)->driver = linked(builder, link)->driver;
}

void sw_jit_build_stitch(struct sw_jit_builder *builder, uint64_t guard_number, uint64_t address)
{
    uint32_t link = sw_map_get(&builder->starts, address), parent;
    struct sw_jit_trace *bridge = linked(builder, link);
    if (!bridge || bridge->stitch_position)
        return;
    bridge->role = SW_JIT_BRIDGE;
    bridge->guard_number = guard_number;
    bridge->stitch_position = builder->position;
    add_owner(builder, guard_number, link, 0);
    const struct sw_jit_op *guard = find_anchor(builder, guard_number, &parent);
    /* A parent is older than its child, so there can be no cycle. */
    if (!guard || parent >= link || !sw_jit_is_guard(builder->forest, guard))
        return;
    adopt(builder, parent, link);
    bridge->parent_op = guard - linked(builder, parent)->stages[SW_JIT_ASM].ops.items;
    sw_map_put(&builder->forest->index->exits, sw_jit_exit_key(parent, guard_number),
               sw_jit_pack(link, 0));
}

void sw_jit_build_abort(struct sw_jit_builder *builder, uint64_t id)
{
    struct sw_jit_trace *trace = linked(builder, sw_map_get(&builder->forest->index->by_id, id));
    if (trace)
        trace->aborted = true;
}

/* A freed descr's number may come back. Counters are in the order of their traces, though, so this
 * one's owner is the first that is not older than the last one's. */
static uint64_t *find_counted(struct sw_jit_builder *builder, uint64_t number, bool is_label)
{
    struct sw_map *by_number = &builder->owners_by_number[is_label];
    uint64_t ends = sw_map_get(by_number, number);
    if (!ends)
        return NULL;
    struct sw_jit_owner *owners = builder->owners.items, *owner = &owners[(ends >> 32) - 1];
    while (owner->next && (owner->is_credited || owner->link < builder->credited))
        owner = &owners[owner->next - 1];
    sw_map_put(by_number, number, (uint64_t)(owner - owners + 1) << 32 | (uint32_t)ends);
    owner->is_credited = true;
    struct sw_jit_trace *trace = linked(builder, builder->credited = owner->link);
    return is_label ? &trace->labels.items[owner->label - 1].passes : &trace->entries;
}

static uint64_t *find_entered(struct sw_jit_builder *builder, uint64_t id)
{
    uint32_t link = sw_map_get(&builder->forest->index->by_id, id);
    struct sw_jit_trace *trace = linked(builder, link);
    if (!trace)
        return NULL;
    if (!trace->says_loop && !trace->stitch_position)
        trace->role = SW_JIT_ENTRY;
    builder->credited = link;
    return &trace->entries;
}

bool sw_jit_build_counter(struct sw_jit_builder *builder, uint64_t key, int kind, uint64_t count)
{
    __typeof__(builder->forest->counters) *sums = &builder->forest->counters;
    if (kind != 'e' && kind != 'l' && kind != 'b')
        return false;
    uint64_t *counted =
        kind == 'e' ? find_entered(builder, key) : find_counted(builder, key, kind == 'l');
    uint64_t *named = kind == 'l' ? &sums->labels : &sums->bridges;
    add(counted ? counted : &sums->unowned, count);
    add(kind == 'e' ? &sums->entries : named, count);
    sums->records++;
    return true;
}

void sw_jit_build_redirect(struct sw_jit_builder *builder, struct sw_jit_redirect redirect)
{
    struct sw_jit_forest *forest = builder->forest;
    redirect.position = builder->position;
    /* The target is an address on x86, and a trace's id elsewhere. */
    redirect.trace = sw_map_get(&builder->starts, redirect.target);
    if (!redirect.trace)
        redirect.trace = sw_map_get(&forest->index->by_id, redirect.target);
    SW_VECTOR_PUSH(&forest->redirects, redirect);
    sw_map_put(&forest->index->redirects, redirect.old_number, forest->redirects.count);
    struct sw_jit_trace *old = linked(builder, sw_map_get(&builder->tokens, redirect.old_number));
    if (old && !old->redirect)
        old->redirect = forest->redirects.count;
    if (redirect.trace)
        sw_map_put(&builder->tokens, redirect.new_number, redirect.trace);
}

void sw_jit_build_end(struct sw_jit_builder *builder)
{
    end_trace(builder);
    sw_jit_index_ranges(builder->forest);
    struct sw_map *maps[] = {
        &builder->places,
        &builder->anchors,
        &builder->starts,
        &builder->tokens,
        &builder->last_children,
        &builder->owners_by_number[0],
        &builder->owners_by_number[1],
    };
    for (size_t i = 0; i < SW_COUNT(maps); i++)
        sw_map_free(maps[i]);
    SW_VECTOR_FREE(&builder->owners);
}
