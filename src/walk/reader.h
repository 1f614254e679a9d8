/* How a walker sees a target's memory, wherever the bytes come from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sw_reader {
    /* All of the bytes or false. Never faults, whatever the address. */
    bool (*read)(struct sw_reader *reader, uint64_t address, void *buffer, size_t size);
};

static inline bool sw_read(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    return reader->read(reader, address, buffer, size);
}
