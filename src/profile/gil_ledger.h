/* Works contention out from spans as they pass, keeping only those of the last second or so. */
#pragma once

#include "profile/profile.h"

/* A span that held the GIL or waited for it. */
struct sw_gil_turn {
    uint64_t start_ns, end_ns;
    double samples_per_ns;
    uint32_t process, thread, stack, state;
};

typedef SW_VECTOR(struct sw_gil_turn) sw_gil_turns;

/* Set `contention` in a zeroed one. */
struct sw_gil_ledger {
    struct sw_contention *contention;
    sw_gil_turns holds, waits;
    size_t kept; /* turns that the last settling left */
    struct sw_map hold_index, rivalry_index;
};

/* Spans may come up to a second out of order. `process` is that of the span's thread. */
void sw_gil_ledger_add(struct sw_gil_ledger *ledger, const struct sw_span *span, uint32_t process);

/* Completes `contention`, and frees the rest. */
void sw_gil_ledger_close(struct sw_gil_ledger *ledger);

/* Of all the spans that the profile has now; none if it lacks their times. */
struct sw_contention sw_contention_of(const struct sw_profile *profile);
