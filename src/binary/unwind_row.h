/* Turns libdw's description of a frame into the compact row that the step follows. */
#pragma once

#include "walk/unwind_step.h"

#include <elfutils/libdw.h>

/* Fills a zeroed row, which then holds for `address` only. */
void sw_unwind_row_build(struct sw_unwind_row *row, Dwarf_Frame *frame, uint64_t address);
