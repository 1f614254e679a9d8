/* Gives the C functions that Cython generates the names and lines of their .pyx source. */
#pragma once

#include "base/string_table.h"
#include "binary/names.h"
#include "binary/symbols.h"

/* Ready once the first three members are set and the rest is zero. */
struct sw_cython {
    const char *library_path;
    int root_fd;
    const struct sw_symbols *symbols;
    struct sw_strings texts;
    struct sw_map sources; /* the generated C files that have been read, by their path's number */
};

/* Rewrites Cython's functions among `found`, and drops a wrapper that has its body inlined.
 * Returns how many names are left. New texts live as long as `cython`. */
size_t sw_cython_translate(struct sw_cython *cython, struct sw_name *found, size_t count);

void sw_cython_free(struct sw_cython *cython);
