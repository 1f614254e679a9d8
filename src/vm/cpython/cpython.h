/* CPython 2.7 and 3.3 onward, as a kind of VM. */
#pragma once

#include "vm/vm.h"

extern const struct sw_vm_kind sw_cpython_kind;
