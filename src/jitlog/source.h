/* The program's source lines: those that the log holds, or else those on disk. */
#pragma once

#include "base/output.h"
#include "jitlog/forest.h"

/* With its indentation, or NULL if it is not known. `file` is a string of the forest. */
const char *sw_jit_source_line(const struct sw_jit_forest *forest, uint32_t file, uint32_t line);

/* The first text that a line is given stays. */
void sw_jit_source_add(struct sw_jit_forest *forest, uint32_t file, uint32_t line, const char *text,
                       size_t length);

/* Writes the lines that were added after the log was read, as records to append to it. Returns how
 * many. */
size_t sw_jit_source_write(const struct sw_jit_forest *forest, struct sw_output *output);
