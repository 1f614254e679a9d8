/* PyPy's JIT log as a file. It holds traces and no samples, so it is not in the table of formats.
 */
#pragma once

#include "format/input.h"
#include "jitlog/forest.h"

/* As sw_jit_reader_close. `copy`, unless NULL, gets the `forest->size` bytes that were read, for
 * the caller to free whatever happens. */
bool sw_jitlog_read(struct sw_input *input, struct sw_jit_forest *forest, uint8_t **copy,
                    struct sw_error *warning, struct sw_error *error);
