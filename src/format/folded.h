/* Folded stacks, the `raw` format: `name (file:line);name (file:line) COUNT`, outermost first. */
#pragma once

#include "base/output.h"
#include "profile/filter.h"

void sw_folded_write(const struct sw_profile *profile, const struct sw_filter *filter,
                     struct sw_output *output);
