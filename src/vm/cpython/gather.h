/* Reads many small pieces of a target in one call, with those that share a page as one range: the
 * kernel charges more for a range than for a page of bytes. Allocates nothing once warm. */
#pragma once

#include "base/vector.h"
#include "os/memory.h"

struct sw_gather_piece {
    uint64_t address;
    size_t size, range;
    const uint8_t *bytes;
};

/* A zeroed one is empty. */
struct sw_gather {
    SW_VECTOR(struct sw_gather_piece) pieces;
    SW_VECTOR(struct sw_memory_range) ranges;
    SW_VECTOR(uint8_t) bytes;
    uint32_t recent[256]; /* by page, the index of a range that may be in it */
};

void sw_gather_clear(struct sw_gather *gather);
void sw_gather_add(struct sw_gather *gather, uint64_t address, size_t size);
void sw_gather_read(struct sw_gather *gather, struct sw_memory *memory);

/* Pieces are numbered as they were added. Returns NULL for one that could not be read. */
static inline const uint8_t *sw_gather_get(const struct sw_gather *gather, size_t index)
{
    return gather->pieces.items[index].bytes;
}

void sw_gather_free(struct sw_gather *gather);
