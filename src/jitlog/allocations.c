#include "jitlog/allocations.h"

#include "base/prefix.h"

#include <string.h>

#define SIZE_PREFIX "<SizeDescr "
#define SEVERAL_LINES UINT64_MAX

static bool allocates(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *name = sw_jit_text(forest, op->name);
    return sw_text_starts_with(name, "call_malloc") ||
           (sw_text_starts_with(name, "call_") &&
            sw_text_starts_with(sw_jit_text(forest, op->arguments), "ConstClass(malloc_"));
}

static uint64_t first_variable(const struct sw_jit_forest *forest, uint32_t list)
{
    const char *text = sw_jit_text(forest, list);
    return sw_hash_bytes(text, strcspn(text, ","));
}

uint32_t *sw_jit_allocations_of(const struct sw_jit_forest *forest,
                                const struct sw_jit_trace *trace)
{
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    uint32_t *owners = sw_alloc(stage->ops.count, sizeof *owners), last = 0;
    struct sw_map fresh = {0}; /* a variable to its allocation */
    for (uint32_t i = 0; i < stage->ops.count; i++) {
        const struct sw_jit_op *op = &stage->ops.items[i];
        const char *name = sw_jit_text(forest, op->name);
        if (allocates(forest, op))
            owners[i] = last = i + 1;
        else if (sw_text_starts_with(name, "gc_store") ||
                 sw_text_starts_with(name, "nursery_ptr") ||
                 sw_text_starts_with(name, "zero_array"))
            owners[i] = sw_map_get(&fresh, first_variable(forest, op->arguments));
        else if (sw_text_starts_with(name, "cond_call_gc_wb") ||
                 sw_text_starts_with(name, "load_from_gc_table"))
            owners[i] = last && stage->ops.items[last - 1].place == op->place ? last : 0;
        else if (strcmp(name, "label") == 0)
            sw_map_free(&fresh);
        if (owners[i] && op->result)
            sw_map_put(&fresh, first_variable(forest, op->result), owners[i]);
    }
    sw_map_free(&fresh);
    return owners;
}

/* From the descr of each kind of object to the index + 1 of its maker, or SEVERAL_LINES. */
static struct sw_map find_makers(const struct sw_jit_forest *forest,
                                 const struct sw_jit_stage *noopt)
{
    struct sw_map makers = {0};
    for (size_t i = 0; i < noopt->ops.count; i++) {
        const struct sw_jit_op *op = &noopt->ops.items[i];
        if (!op->place || !sw_text_starts_with(sw_jit_text(forest, op->name), "new"))
            continue;
        uint64_t known = sw_map_get(&makers, op->descr_number);
        bool differs =
            known == SEVERAL_LINES ||
            (known && !sw_jit_share_line(forest, noopt->ops.items[known - 1].place, op->place));
        sw_map_put(&makers, op->descr_number, differs ? SEVERAL_LINES : i + 1);
    }
    return makers;
}

const struct sw_jit_op *sw_jit_maker(const struct sw_jit_forest *forest,
                                     const struct sw_jit_trace *trace, uint32_t place)
{
    const struct sw_jit_stage *noopt = &trace->stages[SW_JIT_NOOPT];
    struct sw_map makers = find_makers(forest, noopt);
    const struct sw_jit_op *best = NULL;
    unsigned long largest = 0;
    SW_VECTOR_EACH (op, &trace->stages[SW_JIT_OPT].ops) {
        const char *descr = sw_jit_text(forest, op->descr);
        uint64_t number = op->place == place ? sw_map_get(&makers, op->descr_number) : 0;
        if (!number || number == SEVERAL_LINES || !sw_text_starts_with(descr, SIZE_PREFIX))
            continue;
        const struct sw_jit_op *maker = &noopt->ops.items[number - 1];
        unsigned long size = strtoul(descr + strlen(SIZE_PREFIX), NULL, 10);
        if (size > largest &&
            sw_jit_place(forest, maker->place).file == sw_jit_place(forest, place).file) {
            largest = size;
            best = maker;
        }
    }
    sw_map_free(&makers);
    return best;
}

bool sw_jit_is_loop_edge(const struct sw_jit_forest *forest, uint32_t place)
{
    const char *opcode = sw_jit_text(forest, sw_jit_place(forest, place).opcode);
    return strstr(opcode, "JUMP") || strcmp(opcode, "FOR_ITER") == 0;
}

/* A maker in an inlined function stands for the call of that. */
static uint32_t find_asking_place(const struct sw_jit_forest *forest,
                                  const struct sw_jit_trace *trace, uint32_t place)
{
    const struct sw_jit_op *ops = trace->stages[SW_JIT_NOOPT].ops.items;
    const struct sw_jit_op *maker = sw_jit_maker(forest, trace, place);
    for (size_t end = maker ? maker - ops + 1 : 0; end; end--) {
        struct sw_jit_place at = sw_jit_place(forest, ops[end - 1].place);
        if (at.file == sw_jit_place(forest, place).file &&
            at.scope == sw_jit_place(forest, place).scope)
            return ops[end - 1].place;
    }
    return 0;
}

uint32_t sw_jit_deferred_from(struct sw_jit_deferrals *deferrals,
                              const struct sw_jit_forest *forest, struct sw_jit_site site)
{
    if (!site.op || !sw_jit_is_loop_edge(forest, site.op->place))
        return 0;
    uint64_t trace = site.trace - forest->traces.items, key = trace << 32 | site.op->place;
    uint32_t *owners = sw_map_get_pointer(&deferrals->allocations, trace);
    if (!owners) {
        owners = sw_jit_allocations_of(forest, site.trace);
        sw_map_put(&deferrals->allocations, trace, (uintptr_t)owners);
    }
    if (!owners[site.op - site.trace->stages[SW_JIT_ASM].ops.items])
        return 0;
    if (!sw_map_get(&deferrals->places, key))
        sw_map_put(&deferrals->places, key,
                   UINT64_C(1) + find_asking_place(forest, site.trace, site.op->place));
    return sw_map_get(&deferrals->places, key) - 1;
}

void sw_jit_deferrals_free(struct sw_jit_deferrals *deferrals)
{
    SW_MAP_EACH (entry, &deferrals->allocations)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&deferrals->allocations);
    sw_map_free(&deferrals->places);
}
