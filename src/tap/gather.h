/* Copies a thread's own memory into a cell, with reads that cannot fault. Safe in a signal handler.
 *
 * The kernel does the copying, and fails where we would crash. All that recent samples of the
 * thread have read is fetched in one call, with the C stack; anything else costs a call more. */
#pragma once

#include "tap/board.h"

#include <sys/uio.h>

enum {
    SW_GATHER_INDEX_SIZE = 1024,
    SW_GATHER_TRACKED = 640,
};

/* Lives in the cell that is filled, since the thread's stack may be nearly full. */
struct sw_gather_tables {
    uint16_t index[SW_GATHER_INDEX_SIZE]; /* by hash: the number of a tracked grain, plus one */
    uint8_t ages[SW_GATHER_TRACKED];
    struct iovec sources[SW_PLAN_LIMIT + 2];
};

/* Other processes can write to a cell, so no pointer that is followed or called is kept there. */
struct sw_gather_work {
    struct sw_reader reader;
    struct sw_cell *head; /* the caller's, until it is copied to the cell's start */
    uint8_t *cell;
    uint64_t *end;
    struct sw_gather_tables *tables;
    bool is_full;
    size_t run_start; /* the first grain of the last fetch */
};

/* Where the C stack starts in a cell. */
#define SW_CELL_STACK_OFFSET                                                                       \
    ((sizeof(struct sw_cell) + sizeof(struct sw_gather_tables) + 63) & ~63U)

/* The head's `stack_addresses` and `stack_sizes` say what is wanted, and afterwards what it has. */
void sw_gather_begin(struct sw_gather_work *work, struct sw_cell *head, void *cell, size_t size,
                     const struct sw_seat *seat);

/* Adds a grain for the caller to fill, at an address that no memory has. NULL if it is full. */
void *sw_gather_make(struct sw_gather_work *work, uint64_t address);

/* Completes the cell, and updates the seat's plan. */
void sw_gather_end(const struct sw_gather_work *work, struct sw_seat *seat);
