/* Unwinds a raw sample's C stack from end to end, going on after any stretch that cannot be. */
#pragma once

#include "capture/space.h"
#include "vm/custom/code_map.h"
#include "vm/jit.h"

enum {
    SW_NATIVE_DEPTH_LIMIT = 16384
};

/* A zeroed one is ready. */
struct sw_unwinding {
    const struct sw_vm_jit *jit;    /* the caller's to set, if the sample is of a VM that has one */
    struct sw_native_frame *frames; /* innermost first */
    size_t count;
    bool complete; /* the last frame is the thread's first */
    bool has_gap;  /* some frames could not be unwound */
    bool copy_too_short;
    uint64_t anchor_distance; /* from an evaluator's anchor up to its CFA; 0 until it is seen */
};

/* A stretch of stack whose frames are missing stands in `frames` as one that has no address. It is
 * a cut if those bytes were not copied, and otherwise a gap. */
static inline bool sw_frame_is_missing(const struct sw_native_frame *frame)
{
    return !frame->registers.known;
}

static inline bool sw_frame_is_cut(const struct sw_native_frame *frame)
{
    return sw_frame_is_missing(frame) && frame->function_start;
}

void sw_unwinding_run(struct sw_unwinding *unwinding, struct sw_space *space,
                      struct sw_code_map *code, const struct sw_raw_sample *sample,
                      uint64_t now_ns);
void sw_unwinding_free(struct sw_unwinding *unwinding);
