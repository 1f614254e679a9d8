#include "tap/board.h"

enum {
    PROBE_LIMIT = 64,
};

/* Ids are given out in order, so they spread by themselves. */
static size_t probe(uint64_t owner, size_t step)
{
    return ((uint32_t)owner + step) % SW_SEAT_COUNT;
}

struct sw_seat *sw_board_find_seat(struct sw_board *board, uint64_t owner)
{
    for (size_t step = 0; step < PROBE_LIMIT; step++)
        if (board->owners[probe(owner, step)] == owner)
            return &board->seats[probe(owner, step)];
    return NULL;
}

struct sw_seat *sw_board_take_seat(struct sw_board *board, uint64_t owner)
{
    struct sw_seat *seat = sw_board_find_seat(board, owner);
    for (size_t step = 0; !seat && step < PROBE_LIMIT; step++) {
        uint64_t nobody = 0;
        if (atomic_compare_exchange_strong(&board->owners[probe(owner, step)], &nobody, owner))
            seat = &board->seats[probe(owner, step)];
    }
    return seat;
}

void sw_board_leave_seat(struct sw_board *board, struct sw_seat *seat)
{
    seat->is_wanted = false;
    seat->program_mark[0] ^= 1; /* so that the next one in it is not taken for seated too soon */
    board->owners[seat - board->seats] = 0;
}
