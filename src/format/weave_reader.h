/* Reads a .weave file, which may be cut off, damaged or written by a later release. */
#pragma once

#include "format/reading.h"

/* Fails only if it is no recording that we can read. */
bool sw_weave_read_input(struct sw_reading *reading, struct sw_error *error);

/* The same from a descriptor, which may be a pipe, into an empty profile. */
bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error);
