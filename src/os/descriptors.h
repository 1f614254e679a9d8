/* A table of descriptors apart from the program's, for a thread of ours and those that it starts.
 *
 * The program then cannot close ours, its children do not inherit them, and we use up none of its
 * numbers. Such a thread finds its own in /proc/thread-self, not /proc/self. */
#pragma once

#include <stdbool.h>

/* Gives the calling thread a copy of the table. Fails where a seccomp filter forbids that. */
bool sw_descriptors_separate(void);

/* Closes all of the copy but these two, either of which may be -1. */
void sw_descriptors_keep_only(int one, int other);
