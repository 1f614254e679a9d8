/* Finds a frame's caller where its row cannot: the row needs a register that is not known, or the
 * code has no row.
 *
 * A stack is full of return addresses left by calls that have ended. So a candidate must follow a
 * call that could have led to this function, and its own callers must unwind cleanly. */
#pragma once

#include "binary/unwind_table.h"
#include "binary/unwinder.h"

/* On success sets the frame's CFA and any register of it that was learnt, and the caller's
 * registers. `frame->module` must not be NULL. */
bool sw_recover_caller(struct sw_unwinder *unwinder, const struct sw_unwind_entry *entry,
                       struct sw_native_frame *frame, struct sw_registers *caller);
