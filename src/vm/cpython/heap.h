/* The memory of a CPython, with the layout by which its objects are read. */
#pragma once

#include "os/memory.h"
#include "vm/cpython/runtime.h"

/* Set the first two members and zero the rest. */
struct sw_cpython_heap {
    const struct sw_cpython_runtime *runtime;
    struct sw_memory *memory;
    uint64_t bytes_type, text_type; /* learnt from the first objects seen */
};

/* The word at an address, or zero if it cannot be read. */
static inline uint64_t sw_read_word(struct sw_reader *reader, uint64_t address)
{
    sw_word word;
    return sw_read(reader, address, &word, sizeof word) ? word : 0;
}

/* A word in an object; zero for no object. */
static inline uint64_t sw_cpython_word(struct sw_cpython_heap *heap, uint64_t object,
                                       int64_t offset)
{
    return object ? sw_read_word(&heap->memory->reader, object + (uint64_t)offset) : 0;
}
