/* What the path of a source file says by itself, when the file may be on another machine. */
#pragma once

#include "profile/profile.h"

/* Whether it is Python's standard library or an installed package. */
bool sw_path_is_library(const char *path);

/* Gives every frame that has a file its `short_file`: a relative path as it is, a library's from
 * its top package down, and else the base name; with more folders where two files would read alike.
 * No two frames may differ in `short_file` alone. */
void sw_profile_shorten_files(struct sw_profile *profile);
