/* The inlined calls that each operation of `asm` is in, and the line of each. */
#pragma once

#include "jitlog/forest.h"

/* Level N is at N - 1, and level 0 is none. */
struct sw_jit_level {
    uint32_t place;
    uint32_t caller; /* a lower level, whose place is the call */
};

struct sw_jit_inlining {
    const struct sw_jit_forest *forest;
    SW_VECTOR(struct sw_jit_level) levels;
    uint32_t **of_ops; /* by trace */
};

struct sw_jit_inlining sw_jit_inlining_find(const struct sw_jit_forest *forest);

/* The innermost. A trace's prologue is where the trace starts. */
uint32_t sw_jit_level_of(const struct sw_jit_inlining *inlining, struct sw_jit_site site);

void sw_jit_inlining_free(struct sw_jit_inlining *inlining);
