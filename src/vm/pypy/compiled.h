/* Makes functions out of a stack's entries into compiled code, and unwinds that code's C frames. */
#pragma once

#include "vm/jit.h"

void sw_pypy_unfold(struct sw_vm *vm, const struct sw_raw_sample *sample,
                    const struct sw_vm_place *places, uint64_t now_ns,
                    struct sw_vm_unfolded *shown);

bool sw_pypy_leave(const struct sw_raw_sample *sample, int guess, struct sw_native_frame *frame,
                   struct sw_registers *caller);
