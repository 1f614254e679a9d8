/* The interpreter's own machine code and statics: its evaluator, its older GILs, and the part that
 * each of its C functions plays. */
#pragma once

#include "vm/cpython/heap.h"
#include "vm/vm.h"

/* What is costly to find, and so is found on first use. Set `heap` and zero the rest. */
struct sw_cpython_native {
    struct sw_cpython_heap *heap;
    bool knows_cold_part, knows_locks;
    struct sw_address_range cold_part;
    uint64_t locks[8];
    size_t lock_count;
};

bool sw_cpython_is_evaluator(struct sw_cpython_native *native, uint64_t address);

/* For versions before 3.7, which keep the GIL in static variables. */
bool sw_cpython_is_static_lock(struct sw_cpython_native *native, uint64_t address);

enum sw_vm_role sw_cpython_role(const char *function);
