/* Makes frames of whole native stacks, as gperftools stores them. The first vmprof did too, with an
 * id in the place of each frame of the interpreter's loop. */
#pragma once

#include "format/legend.h"
#include "format/memory_map.h"
#include "format/slots.h"

/* Where such ids usually begin. No process has these addresses. */
#define SW_FIRST_VIRTUAL_ID UINT64_C(0x7000000000000000)

/* Resolves the spans' stacks. Sets the reading's warning if binaries or names are lacking. */
void sw_address_stacks_resolve(struct sw_raw_stacks *stacks, struct sw_legend *legend,
                               const struct sw_memory_map *map, struct sw_reading *reading);
