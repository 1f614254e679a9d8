#include "jitlog/stubs.h"

#include "base/sort.h"

enum {
    JUMP_SIZE = 6, /* 0f 8x, and a 32-bit distance */
};

struct stub {
    uint64_t offset;
    const struct sw_jit_op *owner;
};

typedef SW_VECTOR(struct stub) stub_list;

/* Bytes that only look like a jump hardly ever lead into so small a stretch. */
static void find_jumps(stub_list *found, const struct sw_jit_range *range,
                       const struct sw_jit_op *op, const struct sw_jit_op *last)
{
    if (op->offset < range->code_offset)
        return;
    uint64_t from = op->offset - range->code_offset;
    uint64_t end = SW_MIN(from + op->size, range->code.count);
    for (uint64_t at = from; at + JUMP_SIZE <= end; at++) {
        const uint8_t *bytes = &range->code.items[at];
        if (bytes[0] != 0x0f || (bytes[1] & 0xf0) != 0x80)
            continue;
        struct sw_cursor distance = {.bytes = {bytes + 2, 4}};
        uint64_t target = range->code_offset + at + JUMP_SIZE + sw_cursor_number(&distance, 4);
        if (target > last->offset && target < range->end - range->start)
            SW_VECTOR_PUSH(found, (struct stub){target, op});
    }
}

static const stub_list *stubs_of(struct sw_jit_stubs *stubs, const struct sw_jit_range *range,
                                 const struct sw_jit_op *ops, const struct sw_jit_op *last)
{
    stub_list *found = sw_map_get_pointer(&stubs->by_range, (uintptr_t)range);
    if (found)
        return found;
    found = SW_NEW(stub_list);
    for (const struct sw_jit_op *op = ops + range->first_op; op < last; op++)
        find_jumps(found, range, op, last);
    SW_VECTOR_SORT_BY(found, offset);
    sw_map_put(&stubs->by_range, (uintptr_t)range, (uintptr_t)found);
    return found;
}

struct sw_jit_site sw_jit_stub_owner(struct sw_jit_stubs *stubs, const struct sw_jit_forest *forest,
                                     struct sw_jit_site site, uint64_t address)
{
    const struct sw_jit_range *range = sw_jit_range_of(forest, site);
    if (!range || !forest->is_x86)
        return site;
    const struct sw_jit_op *ops = site.trace->stages[SW_JIT_ASM].ops.items;
    if (site.op != &ops[range->first_op + range->op_count - 1])
        return site;
    const stub_list *found = stubs_of(stubs, range, ops, site.op);
    size_t low = 0, high = found->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (found->items[middle].offset <= address - range->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (struct sw_jit_site){site.trace, found->items[low - 1].owner} : site;
}

void sw_jit_stubs_free(struct sw_jit_stubs *stubs)
{
    SW_MAP_EACH (entry, &stubs->by_range) {
        stub_list *found = (stub_list *)(uintptr_t)entry->value;
        SW_VECTOR_FREE(found);
        free(found);
    }
    sw_map_free(&stubs->by_range);
}
