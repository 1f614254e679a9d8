#include "vm/cpython/gather.h"

enum {
    PAGE_SIZE = 4096,
};

void sw_gather_clear(struct sw_gather *gather)
{
    gather->pieces.count = gather->ranges.count = 0;
}

void sw_gather_add(struct sw_gather *gather, uint64_t address, size_t size)
{
    uint64_t page = address / PAGE_SIZE;
    uint32_t *index = &gather->recent[page % SW_COUNT(gather->recent)];
    if (*index >= gather->ranges.count ||
        gather->ranges.items[*index].address / PAGE_SIZE != page) {
        *index = (uint32_t)gather->ranges.count;
        SW_VECTOR_PUSH(&gather->ranges, {.address = address});
    }
    struct sw_memory_range *range = &gather->ranges.items[*index];
    uint64_t start = SW_MIN(range->address, address);
    range->size = SW_MAX(range->address - start + range->size, address - start + size);
    range->address = start;
    SW_VECTOR_PUSH(&gather->pieces, {address, size, *index, NULL});
}

void sw_gather_read(struct sw_gather *gather, struct sw_memory *memory)
{
    size_t total = 0;
    SW_VECTOR_EACH (range, &gather->ranges)
        total += range->size;
    SW_VECTOR_RESERVE(&gather->bytes, total);
    uint8_t *buffer = gather->bytes.items;
    SW_VECTOR_EACH (range, &gather->ranges) {
        range->buffer = buffer;
        buffer += range->size;
    }
    sw_memory_read_ranges(memory, gather->ranges.items, gather->ranges.count);
    SW_VECTOR_EACH (piece, &gather->pieces) {
        const struct sw_memory_range *range = &gather->ranges.items[piece->range];
        size_t start = piece->address - range->address;
        uint8_t *bytes = (uint8_t *)range->buffer + start;
        /* A replay of a process that has ended may have a piece, and not what lies before it. */
        bool is_read =
            start + piece->size <= range->copied ||
            (start > range->copied && sw_read(&memory->reader, piece->address, bytes, piece->size));
        piece->bytes = is_read ? bytes : NULL;
    }
}

void sw_gather_free(struct sw_gather *gather)
{
    SW_VECTOR_FREE(&gather->pieces);
    SW_VECTOR_FREE(&gather->ranges);
    SW_VECTOR_FREE(&gather->bytes);
}
