/* The allocations that are left in a trace, and the lines that ask for them.
 *
 * The optimiser puts an allocation off until the object escapes, which may be at the loop's end. So
 * the code is found in `asm`, what it allocates in `opt`, and who asked for that in `noopt`. */
#pragma once

#include "jitlog/forest.h"

/* By operation of `asm`, for the caller to free: the index + 1 of the allocation that it is, or
 * that it fills in; or 0. */
uint32_t *sw_jit_allocations_of(const struct sw_jit_forest *forest,
                                const struct sw_jit_trace *trace);

/* The operation of `noopt` that makes the largest of the objects that are allocated at `place`, of
 * those that only one line of its file makes; or NULL. */
const struct sw_jit_op *sw_jit_maker(const struct sw_jit_forest *forest,
                                     const struct sw_jit_trace *trace, uint32_t place);

/* Where all that outlives a pass is allocated, whichever line made it. */
bool sw_jit_is_loop_edge(const struct sw_jit_forest *forest, uint32_t place);

static inline bool sw_jit_share_line(const struct sw_jit_forest *forest, uint32_t one,
                                     uint32_t other)
{
    struct sw_jit_place a = sw_jit_place(forest, one), b = sw_jit_place(forest, other);
    return a.file == b.file && a.line == b.line;
}

/* A zeroed one is ready. */
struct sw_jit_deferrals {
    struct sw_map allocations; /* by trace */
    struct sw_map places;      /* by trace and place */
};

/* For an allocation that was put off to a loop's edge, the place in the same function that asked
 * for it. Else 0. */
uint32_t sw_jit_deferred_from(struct sw_jit_deferrals *deferrals,
                              const struct sw_jit_forest *forest, struct sw_jit_site site);

void sw_jit_deferrals_free(struct sw_jit_deferrals *deferrals);
