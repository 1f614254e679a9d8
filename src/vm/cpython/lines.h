/* Maps a bytecode offset to a source line, in each of CPython's encodings. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "walk/cpython_layout.h"

/* The line of the instructions from `start` up to the next run's. */
struct sw_line_run {
    uint32_t start;
    int32_t line;
};

struct sw_lines {
    SW_VECTOR(struct sw_line_run) runs;
};

/* `lines` must be empty. A damaged table gives wrong lines, and no other trouble. */
void sw_lines_decode(struct sw_lines *lines, enum sw_line_encoding encoding, struct sw_bytes table,
                     int first_line);

/* `offset` is in bytes. Returns 0 where the instruction has no line. */
int sw_lines_at(const struct sw_lines *lines, uint32_t offset);

void sw_lines_free(struct sw_lines *lines);
