/* What the files of this folder share about an open binary. */
#pragma once

#include "binary/elf_file.h"
#include "binary/unwind_table.h"

struct sw_binary {
    struct sw_unwind_table table;
    struct sw_address_range code; /* the first executable segment */
    struct sw_elf_file file;
    struct sw_elf_dynamic dynamic;
    struct sw_map frame_shapes, call_verdicts; /* what recovery has learnt from the code */
    SW_VECTOR(struct sw_known_epilogue) epilogues;
};
