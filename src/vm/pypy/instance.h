/* One PyPy in one process. */
#pragma once

#include "vm/pypy/codes.h"
#include "vm/pypy/threads.h"
#include "vm/pypy/traces.h"

struct sw_pypy {
    struct sw_vm vm;
    struct sw_memory *memory;
    struct sw_pypy_build build;
    struct sw_pypy_threads threads;
    struct sw_pypy_codes codes;
    struct sw_pypy_traces traces;
    struct sw_map parts; /* what each C function is for, by addresses in it */
    size_t classified;   /* functions */
};

static inline struct sw_pypy *sw_pypy_of(struct sw_vm *vm)
{
    return (struct sw_pypy *)vm;
}
