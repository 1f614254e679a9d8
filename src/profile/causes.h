/* Samples regrouped by what a user would blame: the root's children are lines of Python, or
 * processes for stacks that have none, and beneath each are the functions that it calls.
 *
 * An inlined function counts as the one that it is in. An import and the garbage collector come
 * straight after the line, however they were reached, and stand for all that is beneath them. */
#pragma once

#include "profile/tree.h"

/* With `waiting`, of the samples that the filter's mode leaves out. Children are hottest first, and
 * may have no samples. */
struct sw_tree sw_causes_build(const struct sw_profile *profile, const struct sw_filter *filter,
                               bool waiting);
