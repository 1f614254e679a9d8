/* Bounds-checked reading of little-endian binary data. Safe in a signal handler.
 *
 * A read past the end yields zero and sets `failed`, which stays set, so a parser may check once
 * after a run of reads. `position` is then where the first failure was. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sw_bytes {
    const uint8_t *data;
    size_t size;
};

struct sw_cursor {
    struct sw_bytes bytes;
    size_t position;
    bool failed;
};

static inline size_t sw_cursor_left(const struct sw_cursor *cursor)
{
    return cursor->failed ? 0 : cursor->bytes.size - cursor->position;
}

static inline struct sw_bytes sw_cursor_take(struct sw_cursor *cursor, uint64_t size)
{
    if (size > sw_cursor_left(cursor))
        cursor->failed = true;
    if (cursor->failed || !size)
        return (struct sw_bytes){0};
    cursor->position += size;
    return (struct sw_bytes){cursor->bytes.data + cursor->position - size, size};
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t sw_cursor_number(struct sw_cursor *cursor, size_t size)
{
    struct sw_bytes bytes = sw_cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value |= (uint64_t)bytes.data[i] << (8 * i);
    return value;
}

static inline uint64_t sw_cursor_ordered(struct sw_cursor *cursor, size_t size, bool big_endian)
{
    uint64_t value = sw_cursor_number(cursor, size);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/* Unsigned LEB128. */
static inline uint64_t sw_cursor_varint(struct sw_cursor *cursor)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = sw_cursor_number(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}
