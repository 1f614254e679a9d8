/* The program's source lines: those that the log holds, or else those on disk. */
#pragma once

#include "jitlog/forest.h"

/* With its indentation, or NULL if it is not known. `file` is a string of the forest. */
const char *sw_jit_source_line(const struct sw_jit_forest *forest, uint32_t file, uint32_t line);

/* The first text that a line is given stays. */
void sw_jit_source_add(struct sw_jit_forest *forest, uint32_t file, uint32_t line, const char *text,
                       size_t length);

/* The lines that were added after the log was read, as records to append to it. The caller frees
 * them. */
uint8_t *sw_jit_source_records(const struct sw_jit_forest *forest, size_t *size);
