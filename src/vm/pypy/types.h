/* The table of its collector's types that every PyPy carries: their ids, and their fields in the
 * order in which they lie in memory. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct sw_pypy_type {
    const char *description; /* "NAME { FIELD, FIELD }" */
    uint32_t id;
};

/* A zeroed one is empty. */
struct sw_pypy_types {
    char *text;
    SW_VECTOR(struct sw_pypy_type) structs;
};

/* Searches the bytes of the .data section. Free the table whatever comes of it. */
bool sw_pypy_types_find(struct sw_pypy_types *types, struct sw_bytes data);

/* `name` may lack the packages before it. Returns NULL if there is no such type. */
const struct sw_pypy_type *sw_pypy_type(const struct sw_pypy_types *types, const char *name);

/* The offset of a field, given where the type's own fields start; with NULL, of their end. Returns
 * 0 if it has no such field. Fields of less than a word come last, and only the first is right. */
uint32_t sw_pypy_offset(const struct sw_pypy_type *type, uint32_t start, const char *field);

void sw_pypy_types_free(struct sw_pypy_types *types);
