/* The syntax of a line of folded stacks, as py-spy, Austin, Tachyon and perf's scripts write it.
 *
 * No tool escapes anything, so a semicolon in a name can be told only from what is around it. */
#pragma once

#include "base/cursor.h"

struct sw_folded_line {
    struct sw_bytes stack; /* what is still to be taken */
    double value;
    bool is_idle;
    bool is_austin; /* so the value is no count */
    bool has_colon_frames, has_closed_brackets, has_tight_semicolon;
};

/* Fails if the text does not end in a number. */
bool sw_folded_parse(struct sw_bytes text, struct sw_folded_line *line);

struct sw_folded_root {
    uint64_t id;
    struct sw_bytes name; /* of a process, its command */
};

/* To be called in this order, each but the second until it fails. */
bool sw_folded_take_process(struct sw_folded_line *line, struct sw_folded_root *process);
bool sw_folded_take_thread(struct sw_folded_line *line, struct sw_folded_root *thread);
bool sw_folded_take_frame(struct sw_folded_line *line, struct sw_bytes *frame);

struct sw_folded_frame {
    struct sw_bytes name, file; /* the file may be a library */
    int32_t line;
};

struct sw_folded_frame sw_folded_parse_frame(const struct sw_folded_line *line,
                                             struct sw_bytes text);

/* py-spy prints a command as it is, so a stack that starts with one may go on for several lines. */
bool sw_folded_opens_command(struct sw_bytes text);
bool sw_folded_closes_command(struct sw_bytes text);
