#include "vm/locks.h"
#include "vm/cpython/instance.h"

const struct sw_vm_locks sw_cpython_locks = {0};
