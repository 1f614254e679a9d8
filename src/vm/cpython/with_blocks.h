/* The `with` blocks that a frame is inside, from its block stack or its exception table.
 *
 * A running frame does not say how much of its value stack is in use, but each of its handlers
 * does, and a block keeps its manager's __exit__ there. */
#pragma once

#include "vm/cpython/scope.h"
#include "walk/sample.h"

struct sw_with_block {
    uint64_t manager;
    uint32_t offset; /* of the instruction that entered it */
};

typedef SW_VECTOR(struct sw_with_block) sw_with_blocks;

/* Adds them innermost first. */
void sw_with_blocks_read(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                         sw_with_blocks *blocks);

/* Whether the frame is calling a manager's __enter__. */
bool sw_with_is_entering(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame);

/* The object that a bound method belongs to; anything else stays as it is. */
uint64_t sw_cpython_receiver(struct sw_cpython_heap *heap, uint64_t object);
