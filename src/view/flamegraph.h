/* A flame graph in one SVG file, with the root at the top.
 *
 * The frames that are wide enough to see are drawn here, so it reads without script. The whole tree
 * goes along as JSON, from which web/flamegraph.js redraws to zoom and search. */
#pragma once

#include "base/output.h"
#include "profile/filter.h"

void sw_flamegraph_write(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output);
