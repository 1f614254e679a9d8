/* `jit --embed-source`: a copy of the log that holds its source lines. */
#pragma once

#include "cli/jit_input.h"

/* Returns the exit status. */
int sw_jit_copy_write(const struct sw_jit_input *input, const struct sw_arguments *arguments);
