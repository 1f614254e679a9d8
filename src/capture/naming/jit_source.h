/* Gives a forest the source lines that its log lacks, from the files that are here now.
 *
 * A log is untrusted, so only what looks like Python is read: a `.py` file, or a script that starts
 * with `#!` and names Python. A file that contradicts a line which the forest has is left alone. */
#pragma once

#include "base/error.h"
#include "jitlog/forest.h"

/* A relative path is tried from here, and then beside `log_path`, which may be NULL. `warning`
 * names a file that was read although it is newer than the log, and is empty otherwise. */
void sw_jit_source_from_disk(struct sw_jit_forest *forest, const char *log_path,
                             struct sw_error *warning);
