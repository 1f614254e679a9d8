/* Judges whether a word on the stack could be a given function's return address. */
#pragma once

#include "binary/unwind_table.h"
#include "binary/unwinder.h"

/* In rising order of belief. */
enum sw_call_verdict {
    SW_CALL_REFUTED,  /* it follows no call */
    SW_CALL_UNLIKELY, /* it follows a call to another function, so only a tail call could fit */
    SW_CALL_POSSIBLE, /* it follows a call through a pointer, or returns from a signal handler */
    SW_CALL_PROVED,   /* it follows a call to the function, or to one that jumps to it */
};

enum sw_call_verdict sw_call_site_judge(struct sw_unwinder *unwinder, uint64_t return_address,
                                        const struct sw_module *callee_module,
                                        const struct sw_unwind_entry *callee);

/* Where the direct call before a return address leads, as the file's address in the module that is
 * returned: the caller's own, or `library`. NULL for any other call. */
const struct sw_module *sw_call_site_callee(struct sw_unwinder *unwinder, uint64_t return_address,
                                            const struct sw_module *library, uint64_t *callee);
