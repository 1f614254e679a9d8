/* The forest that `jit` shows: from a bare log, from a recording, or from a profile and its log. */
#pragma once

#include "cli/choice.h"
#include "jitlog/forest.h"

/* A zeroed one is empty. */
struct sw_jit_input {
    struct sw_jit_forest forest;
    uint8_t *log; /* `forest.size` bytes, if they were asked for */
    bool has_profile;
    struct sw_profile profile;
    size_t log_index; /* among its logs */
};

/* Reads the first operand, and says any warning itself. It must be freed even after a failure. */
bool sw_jit_input_read(struct sw_jit_input *input, struct sw_choice *choice, bool keeps_log,
                       struct sw_error *error);

void sw_jit_input_free(struct sw_jit_input *input);
