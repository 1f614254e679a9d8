/* Copies str, bytes and 2.7's unicode objects out of a target, many in one read. */
#pragma once

#include "os/memory.h"
#include "vm/cpython/runtime.h"

/* A target's objects. Set the first two members and zero the rest. */
struct sw_cpython_heap {
    const struct sw_cpython_runtime *runtime;
    struct sw_memory *memory;
    uint64_t bytes_type, text_type; /* learnt from the first objects seen */
};

/* The word at an address, or zero if it cannot be read. */
static inline uint64_t sw_read_word(struct sw_reader *reader, uint64_t address)
{
    uint64_t word;
    return sw_read(reader, address, &word, sizeof word) ? word : 0;
}

struct sw_cpython_string {
    uint64_t address; /* of the object; set by the caller */
    size_t limit;     /* characters beyond so many are left out; set by the caller */

    uint8_t *data; /* NULL if it is no string */
    size_t length;
    uint64_t data_address;
    unsigned width; /* bytes in a character */
    bool is_bytes;
};

/* Fills in each string, and returns whether all could be read. Free them in either case. */
bool sw_cpython_strings_read(struct sw_cpython_heap *heap, struct sw_cpython_string *strings,
                             size_t count);
void sw_cpython_strings_free(struct sw_cpython_string *strings, size_t count);

/* Writes as many whole characters as fit, and a NUL. Bytes stay as they are, and a lone surrogate
 * becomes U+FFFD. */
void sw_cpython_string_to_utf8(const struct sw_cpython_string *string, char *text, size_t size);
