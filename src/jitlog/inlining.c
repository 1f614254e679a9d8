#include "jitlog/inlining.h"

#include <string.h>

static uint32_t add_level(struct sw_jit_inlining *inlining, uint32_t place, uint32_t caller)
{
    SW_VECTOR_PUSH(&inlining->levels, (struct sw_jit_level){place, caller});
    return inlining->levels.count;
}

static uint32_t caller_of(const struct sw_jit_inlining *inlining, uint32_t level)
{
    return level ? inlining->levels.items[level - 1].caller : 0;
}

/* A bridge goes on inside whatever calls its guard was in. */
static uint32_t first_level(struct sw_jit_inlining *inlining, const struct sw_jit_trace *trace)
{
    const struct sw_jit_trace *parent = sw_jit_linked(inlining->forest, trace->parent);
    if (parent && parent < trace && trace->parent_op < parent->stages[SW_JIT_ASM].ops.count)
        return inlining->of_ops[trace->parent - 1][trace->parent_op + 1];
    return add_level(inlining, trace->place, 0);
}

/* The prologue's comes first. Operations between a return and the next bytecode still have the
 * place of the `return`, but are the caller's. */
static uint32_t *find_levels(struct sw_jit_inlining *inlining, const struct sw_jit_trace *trace)
{
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    uint32_t *levels = sw_alloc(stage->ops.count + 1, sizeof *levels);
    uint32_t level = levels[0] = first_level(inlining, trace), place = 0;
    for (size_t i = 0; i < stage->ops.count; i++) {
        const struct sw_jit_op *op = &stage->ops.items[i];
        if (op->place != place)
            level = add_level(inlining, op->place, caller_of(inlining, level));
        place = op->place;
        levels[i + 1] = level;
        const char *name = sw_jit_text(inlining->forest, op->name);
        if (strcmp(name, "enter_portal_frame") == 0)
            level = add_level(inlining, 0, level);
        else if (strcmp(name, "leave_portal_frame") == 0 && caller_of(inlining, level))
            level = caller_of(inlining, level);
    }
    return levels;
}

struct sw_jit_inlining sw_jit_inlining_find(const struct sw_jit_forest *forest)
{
    struct sw_jit_inlining inlining = {
        forest, .of_ops = (uint32_t **)sw_alloc(forest->traces.count, sizeof(uint32_t *))};
    SW_VECTOR_RESERVE(&inlining.levels, forest->traces.count);
    for (size_t i = 0; i < forest->traces.count; i++)
        inlining.of_ops[i] = find_levels(&inlining, &forest->traces.items[i]);
    return inlining;
}

uint32_t sw_jit_level_of(const struct sw_jit_inlining *inlining, struct sw_jit_site site)
{
    const uint32_t *levels = inlining->of_ops[site.trace - inlining->forest->traces.items];
    return levels[site.op ? site.op - site.trace->stages[SW_JIT_ASM].ops.items + 1 : 0];
}

void sw_jit_inlining_free(struct sw_jit_inlining *inlining)
{
    for (size_t i = 0; i < inlining->forest->traces.count; i++)
        free(inlining->of_ops[i]);
    free(inlining->of_ops);
    SW_VECTOR_FREE(&inlining->levels);
}
