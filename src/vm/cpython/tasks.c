#include "vm/tasks.h"
#include "vm/cpython/instance.h"

const struct sw_vm_tasks sw_cpython_tasks = {0};
