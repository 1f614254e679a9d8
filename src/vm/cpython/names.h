/* Takes apart the names that Python has for functions, classes and files. */
#pragma once

#include "vm/vm.h"

/* What follows the last dot, or all of it. */
const char *sw_name_last_part(const char *name);

bool sw_name_ends_with(const char *name, const char *end);

/* __like_this__ */
bool sw_name_is_special(const char *name);

/* Whether a frame runs this function, or with NULL any, in a file whose path ends so. */
bool sw_place_is_in(struct sw_vm_place place, const char *file, const char *function);
