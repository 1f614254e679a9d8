/* Tells which functions of two profiles are the same, though lines shifted, files moved, or another
 * tool named them. */
#pragma once

#include "profile/diff_noise.h"
#include "profile/label.h"

/* Fills in `frame_labels[side]`, which has room for that side's frames, with one label for all the
 * frames of a function in both. */
void sw_diff_match(const struct sw_profile *profiles, const struct sw_filter *filter,
                   struct sw_labels *labels, uint32_t *const *frame_labels);
