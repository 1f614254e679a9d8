/* Gives a forest the source lines that its log lacks, from the files that are here now. */
#pragma once

#include "jitlog/forest.h"

/* A log is untrusted, so only what looks like Python is read: a `.py` file, or a script that starts
 * with `#!` and names Python. A relative path is tried from here, and then beside `log_path`, which
 * may be NULL. */
void sw_jit_source_from_disk(struct sw_jit_forest *forest, const char *log_path);
