/* Any VM that registers itself through stackweave/vm.h. Its frames are those that the signal
 * handler has listed; see tap/listing.h. */
#pragma once

#include "vm/vm.h"

extern const struct sw_vm_kind sw_custom_kind;

/* The VM of the listing that `memory` shows now; NULL if there is none, or if that is `known`. */
struct sw_vm *sw_custom_vm_of_listing(struct sw_memory *memory, const struct sw_vm *known);

/* One that has no frames, for a program that has only named its generated code. */
struct sw_vm *sw_custom_vm_stand_in(struct sw_memory *memory);
