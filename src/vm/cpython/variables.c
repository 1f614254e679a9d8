#include "vm/cpython/instance.h"
#include "vm/values.h"

const struct sw_vm_values sw_cpython_values = {0};
