/* Finds a code object by its id, in the list of weak references that PyPy keeps for vmprof. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "os/memory.h"
#include "vm/pypy/build.h"

struct sw_pypy_code_slot {
    uint64_t reference, id;
};

/* Set the first two members of a zeroed one. */
struct sw_pypy_code_list {
    const struct sw_pypy_build *build;
    struct sw_memory *memory;
    SW_VECTOR(struct sw_pypy_code_slot) slots; /* as last read */
    struct sw_map by_id;                       /* index + 1 */
    uint64_t rest_until_ns;                    /* after a search in vain */
};

/* Where it is now, which a collection may change; or 0. */
uint64_t sw_pypy_code_list_find(struct sw_pypy_code_list *list, uint64_t id, uint64_t now_ns);

bool sw_pypy_is_code(const struct sw_pypy_code_list *list, uint64_t address, uint64_t id);

void sw_pypy_code_list_free(struct sw_pypy_code_list *list);
