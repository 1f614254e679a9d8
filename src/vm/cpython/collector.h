/* Tells where in a stack the garbage collector is at work.
 *
 * Its C function says so exactly, and is found even in a stripped binary. A sample without C frames
 * has only the interpreter's flag to go by. */
#pragma once

#include "vm/cpython/runtime.h"
#include "walk/cpython_frames.h"

/* Set `runtime` and zero the rest. */
struct sw_cpython_collector {
    const struct sw_cpython_runtime *runtime;
    bool knows_parts, knows_flag;
    struct sw_address_range parts[8]; /* of its code, by the file's addresses */
    size_t part_count;
    uint64_t static_flag; /* before 3.7 */
};

bool sw_cpython_is_collector(struct sw_cpython_collector *collector, uint64_t address);

/* The addresses that sw_cpython_collector_at reads; either may be zero. */
void sw_cpython_collector_words(struct sw_cpython_collector *collector, uint64_t interpreter,
                                uint64_t words[2]);

/* The `collector_at` of a stack that has just been copied from `state`. */
size_t sw_cpython_collector_at(struct sw_cpython_collector *collector, struct sw_reader *live,
                               const struct sw_cpython_state *state,
                               const struct sw_vm_stack *stack);
