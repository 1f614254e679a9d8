/* PyPy, with or without its JIT, and with no symbols. */
#pragma once

#include "vm/vm.h"

extern const struct sw_vm_kind sw_pypy_kind;
