/* Tells one step of an event loop from the next: see `step_number` and `is_in_step` in tasks.h. */
#pragma once

#include "vm/vm.h"

uint64_t sw_cpython_step_number(struct sw_vm *vm, struct sw_vm_thread *thread, uint64_t *memo);
bool sw_cpython_is_in_step(struct sw_vm *vm, struct sw_vm_thread *thread, bool *answer);
