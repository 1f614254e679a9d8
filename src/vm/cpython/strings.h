/* Copies str, bytes and 2.7's unicode objects out of a target, many in one read. */
#pragma once

#include "vm/cpython/heap.h"

struct sw_cpython_string {
    uint64_t address; /* of the object; set by the caller */
    size_t limit;     /* characters beyond so many are left out; set by the caller */
    bool must_fit;    /* a longer one is then refused, and not cut */

    uint8_t *data; /* NULL if it is no string */
    size_t length, full_length;
    uint64_t data_address;
    unsigned width; /* bytes in a character */
    bool is_bytes;
};

/* Fills in each string, and returns whether all could be read. Free them in either case. */
bool sw_cpython_strings_read(struct sw_cpython_heap *heap, struct sw_cpython_string *strings,
                             size_t count);
void sw_cpython_strings_free(struct sw_cpython_string *strings, size_t count);

/* Zero beyond the end. */
static inline uint32_t sw_cpython_string_unit(const struct sw_cpython_string *string, size_t index)
{
    if (index >= string->length)
        return 0;
    const void *data = string->data;
    return string->width == 1   ? string->data[index]
           : string->width == 2 ? ((const uint16_t *)data)[index]
                                : ((const uint32_t *)data)[index];
}

/* Joins a pair of surrogates, which is how narrow builds of 2.7 keep a character beyond U+FFFF. */
uint32_t sw_cpython_string_next(const struct sw_cpython_string *string, size_t *index);

/* Returns the number of bytes. What is no character becomes U+FFFD. */
size_t sw_utf8_encode(uint32_t character, char bytes[4]);

/* Writes as many whole characters as fit, and a NUL. Bytes stay as they are, and a lone surrogate
 * becomes U+FFFD. */
void sw_cpython_string_to_utf8(const struct sw_cpython_string *string, char *text, size_t size);

/* Reads one string as UTF-8. For anything else the text is empty, and the result false. */
bool sw_cpython_text(struct sw_cpython_heap *heap, uint64_t object, char *text, size_t size);

/* The same for a C string. */
bool sw_cpython_c_text(struct sw_cpython_heap *heap, uint64_t address, char *text, size_t size);
