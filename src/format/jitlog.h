/* PyPy's JIT log as a file. It holds traces and no samples, so it is not in the table of formats. */
#pragma once

#include "base/output.h"
#include "format/input.h"
#include "jitlog/forest.h"

/* As sw_jit_reader_close. `copy`, unless NULL, gets every whole record. */
bool sw_jitlog_read(struct sw_input *input, struct sw_jit_forest *forest, struct sw_output *copy,
                    struct sw_error *warning, struct sw_error *error);
