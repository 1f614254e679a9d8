/* From a target's samples to the dump: names, source lines, variables, waits and tasks. */
#pragma once

#include "capture/dump/target.h"

/* Reads from the target all that a description would, and keeps nothing but the pages. It touches
 * no file, so it may run while threads are held. */
void sw_description_rehearse(struct sw_dump_target *target);

/* The same for just the variables of the threads whose samples have a higher serial number. */
void sw_description_rehearse_since(struct sw_dump_target *target, uint64_t serial);

/* Adds the process to the dump. */
void sw_description_add(struct sw_dump_target *target);
