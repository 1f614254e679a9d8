/* Tells the frames and stacks that are the garbage collector's. */
#pragma once

#include "profile/profile.h"

/* The collector's marker; or its C function, for a file that has no markers. */
bool sw_frame_is_collector(const struct sw_profile *profile, const struct sw_frame *frame);

/* For each stack, by its number, whether the collector is on it. The caller frees them. */
bool *sw_stacks_collecting(const struct sw_profile *profile);
