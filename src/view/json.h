/* The values that the JSON views have in common. `before` is JSON, such as a comma and a key. */
#pragma once

#include "base/output.h"

#include <stdint.h>

static inline const char *sw_json_truth(bool value)
{
    return value ? "true" : "false";
}

/* The text need not be printable. NULL gives null. */
void sw_json_write_text(struct sw_output *output, const char *before, const char *text);

/* null, unless it is known. */
void sw_json_write_number(struct sw_output *output, const char *before, bool is_known,
                          uint64_t number);
