/* A file or a pipe, read once from start to end through a window. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

/* Set `fd`, which stays the caller's, and zero the rest. */
struct sw_input {
    int fd;
    int failure;       /* an errno value */
    uint64_t position; /* of the next byte */
    size_t start;      /* where that is in `buffer` */
    SW_VECTOR(uint8_t) buffer;
    bool ended;
};

void sw_input_fill(struct sw_input *input, size_t size);

/* The next bytes, valid until the next look: at least `size`, unless the input ends sooner. Memory
 * grows only as bytes really come, so a size from the file is safe here once it is bounded. */
static inline struct sw_bytes sw_input_look(struct sw_input *input, size_t size)
{
    if (input->buffer.count - input->start < size)
        sw_input_fill(input, size);
    size_t left = input->buffer.count - input->start;
    return (struct sw_bytes){left ? input->buffer.items + input->start : NULL, left};
}

/* Passes bytes that the last look gave. */
static inline void sw_input_pass(struct sw_input *input, size_t size)
{
    input->start += size;
    input->position += size;
}

void sw_input_close(struct sw_input *input);
