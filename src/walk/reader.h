/* How a walker sees a target's memory, wherever the bytes come from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sw_reader {
    /* All of the bytes or false. Never faults, whatever the address. */
    bool (*read)(struct sw_reader *reader, uint64_t address, void *buffer, size_t size);
    /* Optional: bytes that the reader has at hand, until its next `read`. */
    struct sw_window {
        uint64_t address;
        size_t size;
        const uint8_t *bytes;
    } window;
};

static inline bool sw_read(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    return reader->read(reader, address, buffer, size);
}

/* Like sw_read, but copies to `spare` only what is not at hand. Returns NULL, or the bytes, which
 * last until the reader is used again. */
static inline const uint8_t *sw_view(struct sw_reader *reader, uint64_t address, void *spare,
                                     size_t size)
{
    uint64_t start = address - reader->window.address;
    if (start < reader->window.size && size <= reader->window.size - start)
        return reader->window.bytes + start;
    return sw_read(reader, address, spare, size) ? spare : NULL;
}
