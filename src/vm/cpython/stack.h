/* Copies thread states' frames, refuses stacks that cannot have existed, and names the frames. */
#pragma once

#include "vm/cpython/codes.h"
#include "walk/cpython_frames.h"

/* `states` are innermost first. Returns false if the stack is torn; it then has the frames that
 * came before the tear. */
bool sw_cpython_stack_copy(struct sw_codes *codes, struct sw_reader *live,
                           const struct sw_cpython_state *states, size_t count, bool moving,
                           struct sw_vm_stack *stack);

/* As sw_vm_kind's `resolve`. */
bool sw_cpython_stack_resolve(struct sw_codes *codes, const struct sw_vm_stack *stack,
                              uint64_t now_ns, struct sw_vm_place *places);
