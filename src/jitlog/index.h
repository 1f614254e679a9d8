/* The look-up tables of a forest, which only this folder uses. */
#pragma once

#include "jitlog/forest.h"

struct sw_jit_extent {
    uint64_t start;
    uint64_t reach; /* the highest end of this range and of those that start before it */
    uint32_t range;
};

struct sw_jit_source {
    uint64_t key;  /* the file's string, and in the low half the line */
    uint32_t text; /* a string */
};

struct sw_jit_index {
    struct sw_map by_id;     /* to a link */
    struct sw_map exits;     /* sw_jit_exit_key of a guard or a jump, to a packed site */
    struct sw_map redirects; /* an old descr number to its redirect + 1 */
    SW_VECTOR(struct sw_jit_extent) extents; /* by start */
    struct sw_map by_line;                   /* a source's key to its index + 1 */
    SW_VECTOR(struct sw_jit_source) sources;
    size_t logged_sources; /* the first so many came with the log */
};

/* A descr number is an address, which PyPy may use again, so it tells only within one trace. */
static inline uint64_t sw_jit_exit_key(uint32_t link, uint64_t descr_number)
{
    return sw_hash_word(descr_number) + link;
}

/* `op` is an index + 1, or 0 for the trace's start. */
static inline uint64_t sw_jit_pack(uint32_t link, uint32_t op)
{
    return (uint64_t)link << 32 | op;
}

/* Once all ranges are there. */
void sw_jit_index_ranges(struct sw_jit_forest *forest);

/* The trace that a descr such as `<Loop11>` names, as a link. */
uint32_t sw_jit_named_loop(const struct sw_jit_forest *forest, uint32_t descr);

/* Gives each operation of the last pass of `asm` the place of the `opt` operation behind it. */
void sw_jit_place_lowered(const struct sw_jit_forest *forest, struct sw_jit_trace *trace);
