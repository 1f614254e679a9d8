/* What is kept of each code object. An id is never used twice, so nothing here goes stale. */
#pragma once

#include "vm/cpython/lines.h"
#include "vm/functions.h"
#include "vm/pypy/code_list.h"

struct sw_pypy_code {
    struct sw_vm_function *function; /* NULL for PyPy's own, which tracebacks leave out */
    struct sw_lines lines;
    bool has_loop;
};

/* Ready once `list` is. */
struct sw_pypy_codes {
    struct sw_pypy_code_list list;
    struct sw_map by_id;
    struct sw_vm_functions functions;
    struct sw_pypy_code unknown;
    uint64_t threading_id; /* of some code in that module, if any has been seen */
};

/* `address` is where the code object may be. Never NULL; it lasts until the next call. */
const struct sw_pypy_code *sw_pypy_code(struct sw_pypy_codes *codes, uint64_t id, uint64_t address,
                                        uint64_t now_ns);

/* Stands for code that was freed before it could be read, or that PyPy does not list. */
const struct sw_pypy_code *sw_pypy_unknown_code(struct sw_pypy_codes *codes);

void sw_pypy_codes_free(struct sw_pypy_codes *codes);
