#pragma once

#include "vm/vm.h"

struct sw_vm_locks {
    void *unused;
};
