/* Unwinds a whole copied stack, fetching and caching each binary's unwind rows on first use. */
#pragma once

#include "binary/binary.h"
#include "walk/sample.h"

struct sw_native_frame {
    struct sw_registers registers;  /* as they are within this frame */
    const struct sw_module *module; /* NULL outside any binary */
    uint64_t address; /* inside the current instruction: pc, less one if it is a return address */
    uint64_t cfa;     /* the frame owns [sp, cfa); 0 if it could not be unwound */
    uint64_t function_start; /* in the process, of its unwind entry; 0 if it has none */
};

enum sw_unwind_end {
    SW_UNWIND_COMPLETE, /* reached the thread's outermost frame */
    SW_UNWIND_OFF_COPY, /* the next frame lies outside the bytes that were copied */
    SW_UNWIND_FULL,     /* no room for more frames */
    SW_UNWIND_LOST,     /* no rule for this code, or a register that it needs is unknown */
};

struct sw_unwinder {
    /* Returns NULL where no binary is mapped executable. */
    const struct sw_module *(*find_module)(void *context, uint64_t address);
    void *context;
    const struct sw_stack_copy *copies; /* several, for a signal stack or a stack's two ends */
    size_t copy_count;
    struct sw_native_frame *frames; /* the caller's storage; filled innermost first */
    size_t count, capacity;
    /* Optional: is asked first about a frame that no unwind information covers. If it can leave
     * that, it sets the frame's CFA and the caller's registers. */
    bool (*leave_generated)(struct sw_unwinder *unwinder, struct sw_native_frame *frame,
                            struct sw_registers *caller);
};

/* Appends frames, starting with the one that `registers` describe. Its pc is a return address if
 * `after_call`. Where a frame needs a frame pointer that is not known, as in a sleeping thread, it
 * is recovered from the function's prologue or by a validated scan. Allocates nothing once warm. */
enum sw_unwind_end sw_unwind(struct sw_unwinder *unwinder, const struct sw_registers *registers,
                             bool after_call);

/* What the caller's registers are, if the word at `slot` is a frame's return address. */
bool sw_unwind_return_through(struct sw_unwinder *unwinder, uint64_t slot,
                              struct sw_registers *caller);

/* Whether `address` follows a call instruction in some binary. */
bool sw_unwind_is_return_address(struct sw_unwinder *unwinder, uint64_t address);
