/* Keeps a VM's functions as vm.h promises: equal ones are one, and none ever moves. */
#pragma once

#include "base/string_table.h"
#include "vm/vm.h"

/* A zeroed one is empty. */
struct sw_vm_functions {
    struct sw_map by_hash;
    struct sw_strings texts;
    struct sw_arena arena;
};

/* Copies the texts. */
struct sw_vm_function *sw_vm_functions_add(struct sw_vm_functions *functions, const char *name,
                                           const char *file, int first_line);

void sw_vm_functions_free(struct sw_vm_functions *functions);
