/* The page that `jit -o` writes. */
#pragma once

#include "cli/jit_input.h"

/* Fails, as a wrong call, if the name is not that of a page or of standard output. */
bool sw_jit_output_check(const struct sw_arguments *arguments, struct sw_error *error);

/* `picked` has a flag for each trace. A bare log must have been kept. */
bool sw_jit_output_write(const struct sw_jit_input *input, const struct sw_choice *choice,
                         const bool *picked, struct sw_error *error);
