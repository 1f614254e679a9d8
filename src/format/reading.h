/* One file on its way into a profile: what every format's reader is given. */
#pragma once

#include "base/error.h"
#include "format/input.h"
#include "profile/profile.h"

enum sw_detail {
    /* Spans of one thread, stack and state become one, so memory does not grow with time. */
    SW_DETAIL_TOTALS,
    SW_DETAIL_TIMES,
};

/* Set the first four members, with an empty profile, and zero the rest. */
struct sw_reading {
    struct sw_input *input;
    const char *path; /* by which side files are found; NULL for a pipe */
    enum sw_detail detail;
    struct sw_profile *profile;
    /* If the file is not whole, the profile has all that precedes the damage, and this says where
     * that is, with a code if any bytes were left unread. */
    struct sw_error warning;
    struct sw_error remarks;            /* they join the warning when the reading is concluded */
    struct sw_map merged, merged_tasks; /* (thread, state, stack) to span + 1 */
    size_t condensed;                   /* how many readings and rises were left last time */
};

/* Each adds a span, or adds it to its like if only totals are wanted. */
void sw_reading_add_span(struct sw_reading *reading, const struct sw_span *span);
void sw_reading_add_task_span(struct sw_reading *reading, const struct sw_span *span);

/* If only totals are wanted, these are condensed from time to time. A rise follows its reading. */
void sw_reading_add_memory(struct sw_reading *reading, struct sw_memory_reading size);
void sw_reading_add_rise(struct sw_reading *reading, struct sw_rise rise);

/* For a reader that can go no further than the input's position. Sets the warning to "the file is
 * `fault` at byte N", where that is "cut off", "damaged" or the like. */
void sw_reading_stop(struct sw_reading *reading, const char *fault);

/* Something else that the user should know, whether or not the file is whole. */
void sw_reading_note(struct sw_reading *reading, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes a reader's result, or false if no format knew the file, and returns the final one. What
 * went wrong beneath the reader (gzip, encoding, the disk) is the cause of whatever it saw, so that
 * takes the place of the error or the warning. */
bool sw_reading_conclude(struct sw_reading *reading, bool read, struct sw_error *error);

/* Leaves the input and the profile alone. */
void sw_reading_end(struct sw_reading *reading);
