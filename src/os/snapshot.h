/* A reader that guesses what will be read, and fetches it all in one system call.
 *
 * The guess is a plan: the parts of each page that recent snapshots under the same plan read. A
 * read that the guess missed costs a system call of its own, and joins the plan. So a walker that
 * follows pointers one at a time costs one call once it is warm, whatever the VM's layout. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "os/memory.h"

struct sw_planned_page {
    uint64_t address;
    uint16_t wanted_from, wanted_to; /* what to fetch */
    uint16_t held_from, held_to;     /* what the current snapshot has */
    uint32_t idle;                   /* snapshots since it was last read */
};

/* A zeroed plan or snapshot is ready. */
struct sw_snapshot_plan {
    SW_VECTOR(struct sw_planned_page) pages; /* by first reading, but neighbours in rising order */
    struct sw_map index;
    bool has_grown; /* since the last snapshot */
};

struct sw_snapshot {
    struct sw_reader reader;
    bool missed; /* some bytes were read later than the others */
    struct sw_memory *memory;
    struct sw_snapshot_plan *plan;
    size_t last_page;
    SW_VECTOR(uint8_t) bytes;
    SW_VECTOR(struct sw_memory_range) ranges;
};

/* Fetches what the plan names, and the `extra` ranges in the same call. */
void sw_snapshot_take(struct sw_snapshot *snapshot, struct sw_memory *memory,
                      struct sw_snapshot_plan *plan, struct sw_memory_range *extra,
                      size_t extra_count);

void sw_snapshot_free(struct sw_snapshot *snapshot);
void sw_snapshot_plan_free(struct sw_snapshot_plan *plan);
