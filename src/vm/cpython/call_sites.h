/* Which names a code object calls, and on which lines.
 *
 * A running thread's frames are read at slightly different moments, so a caller may be seen at
 * another call than the one that made its callee. The bytecode tells, whatever the timing. */
#pragma once

#include "vm/cpython/heap.h"
#include "vm/cpython/lines.h"

/* A name that is loaded on the line of a call that follows. */
struct sw_call_site {
    uint64_t name;   /* a hash */
    uint32_t offset; /* of the call */
    int32_t line;
    int32_t seen_at; /* where the caller last stood under a callee of this name, or -1 */
    bool is_global;
};

struct sw_call_sites {
    SW_VECTOR(struct sw_call_site) all;
    SW_VECTOR(uint32_t) returns; /* their offsets */
};

enum sw_call_verdict {
    SW_CALL_PLAUSIBLE,
    SW_CALL_ELSEWHERE, /* the caller calls that name, but on another line */
    SW_CALL_OVER,      /* the same, and it has returned or has not begun */
    SW_CALL_STRANGER,  /* it never calls that name, and this call is known to run another */
};

/* `sites` must be zeroed. What cannot be read or understood is left out. */
void sw_call_sites_read(struct sw_call_sites *sites, struct sw_cpython_heap *heap, uint64_t code,
                        const struct sw_lines *lines);

/* Judges a caller at `offset`, on `line`, under a function named `callee`. If it calls that name on
 * other lines, `*better` gets the offset of the nearest such call before it, or else the last. */
enum sw_call_verdict sw_call_sites_judge(struct sw_call_sites *sites, int64_t offset, int line,
                                         const char *callee, int64_t *better);

void sw_call_sites_free(struct sw_call_sites *sites);
