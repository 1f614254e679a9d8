/* Our table of descriptors: room in it, and one apart from the program's when we run inside that.
 *
 * The program then cannot close ours, its children do not inherit them, and we use up none of its
 * numbers. A thread with such a table finds it in /proc/thread-self, not /proc/self. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Fails if so few are free that a target's files in /proc would seem to be missing. */
bool sw_descriptors_make_room(bool may_raise_limit, struct sw_error *error);

/* Gives the calling thread a copy of the table. Fails where a seccomp filter forbids that. */
bool sw_descriptors_separate(void);

/* Closes all of the copy but these two, either of which may be -1. */
void sw_descriptors_keep_only(int one, int other);
