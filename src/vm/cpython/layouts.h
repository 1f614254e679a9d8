/* The generated table of CPython versions, oldest first. A row lacks the members that it lists as
 * published: they come from the target. */
#pragma once

#include "walk/cpython_layout.h"

#include <stddef.h>

extern const struct sw_cpython_layout sw_cpython_layouts[];
extern const size_t sw_cpython_layout_count;
