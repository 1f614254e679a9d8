/* Guesses how to leave a frame of code that has no unwind information, such as a JIT's. */
#pragma once

#include "walk/reader.h"
#include "walk/unwind_step.h"

enum {
    SW_GUESS_LIMIT = 4,
    SW_PROLOGUE_LIMIT = 32, /* bytes that are read from the start of a function */
};

/* Fills in rows, the likeliest first, and returns how many. The caller has to check where each one
 * leads. `function_start` is 0 if unknown. Safe in a signal handler. */
size_t sw_generated_code_guess(struct sw_reader *code, uint64_t function_start, uint64_t pc,
                               bool after_call, struct sw_unwind_row rows[SW_GUESS_LIMIT]);
