/* The part that each of PyPy's own C functions plays, told from the names that binary/rpython
 * finds. */
#pragma once

#include "vm/jit.h"

bool sw_pypy_is_evaluator(struct sw_vm *vm, uint64_t address);
bool sw_pypy_is_collector(struct sw_vm *vm, uint64_t address);
enum sw_vm_activity sw_pypy_activity(struct sw_vm *vm, uint64_t address);
