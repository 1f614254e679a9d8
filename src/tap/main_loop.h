/* Finds the frames of a VM's main loop while they are live, by unwinding in the handler. */
#pragma once

#include "tap/listing.h"

void sw_main_loop_list(struct stackweave_vm_stack *stack, const struct sw_vm_hook *hook);
