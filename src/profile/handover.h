/* Tells a thread that is on its way to or from a wait for the GIL from one that runs C without it.
 * To the kernel both are running, and on a busy machine the first can last milliseconds. */
#pragma once

#include "profile/profile.h"

/* Whether a stack ends in taking the GIL, or in giving it up because another thread asked. It takes
 * the interpreter's symbols, from 3.2 on. */
bool sw_stack_hands_over(const struct sw_profile *profile, uint32_t stack);
