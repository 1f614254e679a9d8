/* Makes a sample of what was copied on the thread itself, by a signal handler or the BPF program:
 * for as long as that takes, the process's memory reads as it did then. */
#pragma once

#include "base/cursor.h"
#include "capture/intake.h"
#include "tap/board.h"

struct sw_replayed_grain {
    uint64_t address, stamp;
    uint32_t number;
    uint32_t words; /* a bit for each 8 bytes that it has */
};

/* A zeroed one is ready. */
struct sw_replay {
    struct sw_memory live;
    SW_VECTOR(uint8_t) grains;
    SW_VECTOR(struct sw_replayed_grain) index; /* by hash; only those with the stamp count */
    size_t index_mask;
    uint64_t stamp;
};

/* The rest of a sample. */
struct sw_replayed {
    uint64_t time_ns;
    struct sw_registers registers;
    struct sw_stack_copy stack[2];
    /* SW_LIBRARY_LIMIT addresses, or zeros, of the fingerprints that the next samples will copy. */
    _Atomic uint64_t *libraries;
    /* A library that is there now is taken to have been there, unless the process unloads any. */
    bool trusts_libraries;
};

/* Forgets the last sample's memory. The pieces of the next may touch at most so many grains. */
void sw_replay_begin(struct sw_replay *replay, size_t grain_count);

/* Address and size are multiples of 8. */
void sw_replay_add(struct sw_replay *replay, uint64_t address, struct sw_bytes bytes);

/* From the pieces alone. */
bool sw_replay_read(const struct sw_replay *replay, uint64_t address, void *buffer, size_t size);

/* Leaves the woven stack in the intake, or returns false if none can be had. */
bool sw_replay_weave(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
                     const struct sw_replayed *copy);

/* All those steps for a handler's cell. `head` is a private copy of its start, since the target can
 * change that at any time. */
bool sw_replay_cell(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
                    struct sw_seat *seat, const struct sw_cell *head, struct sw_bytes cell);

void sw_replay_free(struct sw_replay *replay);
