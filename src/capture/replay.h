/* Makes a sample of a cell that a signal handler filled: for as long as that takes, the process's
 * memory reads as it did in the handler. */
#pragma once

#include "base/cursor.h"
#include "capture/intake.h"
#include "tap/board.h"

struct sw_replayed_grain {
    uint64_t address, stamp;
    size_t number;
};

/* A zeroed one is ready. */
struct sw_replay {
    struct sw_memory live;
    const uint8_t *grains;
    SW_VECTOR(struct sw_replayed_grain) index; /* by hash; only those with the stamp count */
    size_t index_mask;
    uint64_t stamp;
};

/* `head` is a private copy of the start of `cell`, since the target can change that at any time.
 * Leaves the woven stack in the intake, or returns false if none can be had. */
bool sw_replay(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
               struct sw_seat *seat, const struct sw_cell *head, struct sw_bytes cell);

void sw_replay_free(struct sw_replay *replay);
