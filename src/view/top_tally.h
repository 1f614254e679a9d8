/* The numbers behind `top`: of the last interval, and of all the time since the start. Spans are
 * added up as they come and kept only for a while, so memory stays level. */
#pragma once

#include "findings/findings.h"
#include "profile/amount.h"

/* Of each pair, the first is a row's own, and the second has its callees' too. */
struct sw_top_row {
    const char *text;              /* printable */
    const char *callees[2];        /* that most of a Python row's own time was last in, or NULL */
    bool is_own;                   /* the user's Python */
    uint64_t coming[2], recent[2]; /* samples of the interval that is open, and of the last */
    uint64_t overall_ns[2];
};

struct sw_top_table {
    SW_VECTOR(struct sw_top_row) rows;
    struct sw_strings texts; /* text N is row N - 1's */
};

struct sw_top_thread {
    uint32_t thread;
    uint32_t frame; /* where it was last seen, + 1 */
    uint64_t coming[SW_STATE_COUNT], recent[SW_STATE_COUNT];
};

/* Set `filter` in a zeroed one, and read a recording into `profile`. */
struct sw_top_tally {
    struct sw_filter filter;
    struct sw_profile profile;
    size_t spans_added;
    /* By whether C functions are rows of their own, and then by whether rows are lines. */
    struct sw_top_table tables[2][2];
    struct sw_strings callees;
    SW_VECTOR(struct sw_top_thread) threads; /* those that the last two intervals have seen */
    struct sw_map thread_index;
    struct sw_counters at_reset, at_interval;
    uint64_t samples;            /* since the reset */
    uint64_t recent_ticks;       /* 0 until an interval has closed */
    uint64_t kept_from_ns;       /* the profile has the spans since then */
    struct sw_findings findings; /* of those */
};

/* After each chunk that the profile has got. With `forget_stacks`, empties its table of them. */
void sw_top_tally_add(struct sw_top_tally *tally, bool forget_stacks);

/* Makes the open interval the last one. Returns false, and does nothing, if it has had no tick. */
bool sw_top_tally_close_interval(struct sw_top_tally *tally);

/* Forgets the times and the findings. */
void sw_top_tally_reset(struct sw_top_tally *tally);

/* The profile as if it had begun at `kept_from_ns`. It shares the tally's tables: never free it. */
struct sw_profile sw_top_tally_window(const struct sw_top_tally *tally);

void sw_top_tally_free(struct sw_top_tally *tally);
