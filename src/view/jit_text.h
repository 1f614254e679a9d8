/* What the text views of a trace forest share. */
#pragma once

#include "view/jit.h"

/* Writes a string of the forest, made printable. */
void sw_jit_write_string(const struct sw_jit_view *view, uint32_t string, struct sw_output *output);

/* "name (file.py:7)", or for code that is not Python what is known of it. */
void sw_jit_write_place(const struct sw_jit_view *view, struct sw_jit_place place,
                        struct sw_output *output);

/* Where a trace starts, or for a bridge where it leaves its parent. */
struct sw_jit_place sw_jit_origin(const struct sw_jit_forest *forest,
                                  const struct sw_jit_trace *trace);

/* Printable, without its indentation and clipped; or NULL. The caller frees it. */
char *sw_jit_shown_source(const struct sw_jit_view *view, struct sw_jit_place place,
                          size_t columns);

/* "1 loop", "2,000 loops" */
void sw_jit_write_count(uint64_t count, const char *one, const char *many,
                        struct sw_output *output);

/* A table of traces. `depth` indents a row, and `cost` is what it stands for. */
void sw_jit_write_columns(const struct sw_jit_view *view, struct sw_output *output);
void sw_jit_write_row(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                      size_t depth, uint64_t cost, struct sw_output *output);
