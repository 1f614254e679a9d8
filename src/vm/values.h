/* A frame's variables, as the VM's own language would print them. No code of the target runs. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "vm/vm.h"

/* The texts are UTF-8, or the bytes that the VM has. */
struct sw_vm_variable {
    const char *name, *repr;
    uint64_t address;
    bool is_argument, is_cell;
};

typedef SW_VECTOR(struct sw_vm_variable) sw_vm_variables;

/* Remembers the memory that it has read, so it serves for one moment at which the process stands
 * still. Its work is bounded: when that is spent, containers are no longer opened. */
struct sw_vm_viewer;

struct sw_vm_values {
    /* Each `detail` from 1 upward shows values deeper and longer. Texts are put in `texts`. */
    struct sw_vm_viewer *(*open)(struct sw_vm *vm, unsigned detail, struct sw_arena *texts);
    void (*close)(struct sw_vm_viewer *viewer);

    /* Adds the variables that have a value, arguments first, for a frame that has been resolved and
     * has not moved since. */
    void (*variables)(struct sw_vm_viewer *viewer, const struct sw_vm_frame *frame,
                      sw_vm_variables *variables);
};
