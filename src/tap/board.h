/* The memory that signal handlers and the recorder share: a seat for each thread, and cells that
 * carry samples.
 *
 * A cell is claimed with one compare-and-swap, so no handler ever waits, and a thread that is
 * killed in the middle of a sample holds up no other. The lowest free cell is taken, which keeps a
 * few of them in the cache while the rest are never touched. The recorder trusts nothing in here.
 */
#pragma once

#include "walk/recipe.h"
#include "walk/registers.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/types.h>

#define SW_BOARD_VARIABLE "STACKWEAVE_BOARD" /* holds the path by which a program opens it */

enum {
    /* It is ignored by default, so one that outlives its handler, as across exec, does nothing. */
    SW_TAP_SIGNAL = SIGURG,
    SW_BOARD_MAGIC = 0x31425753,
    SW_SEAT_COUNT = 4096,
    SW_SMALL_CELLS = 384,
    SW_LARGE_CELLS = 4,
    SW_CELL_COUNT = SW_SMALL_CELLS + SW_LARGE_CELLS,
    SW_SMALL_CELL_SIZE = 96 << 10,
    SW_LARGE_CELL_SIZE = 8 << 20,
    SW_GRAIN_SIZE = 256, /* memory is copied in aligned pieces of this size */
    SW_PLAN_LIMIT = 160,
    SW_LIBRARY_LIMIT = 24,
    SW_LIBRARY_MARK_SIZE = 20,
    SW_PROGRAM_MARK_SIZE = 16,
};

struct sw_seat {
    /* The thread's. */
    uint8_t program_mark[SW_PROGRAM_MARK_SIZE]; /* the random bytes that came with its exec */
    _Atomic int timer;                          /* the kernel's number for it, or -1 */
    _Atomic bool is_answering;                  /* it is in the handler */
    uint64_t rest_until_ns;
    uint64_t last_cpu_ns, paused_cpu_ns; /* at its last signal; used during pauses */
    uint32_t large_turns;                /* samples for which it will still ask for a large cell */
    uint32_t page_faults;                /* its count, when that was last asked for */
    uint32_t plan_count;
    uint64_t plan[SW_PLAN_LIMIT]; /* grains that recent samples read, each plus its age */

    /* The recorder's. */
    _Atomic bool is_wanted;
    _Atomic bool has_clock;     /* a perf event samples its time outside the kernel */
    _Atomic uint64_t stack_top; /* zero until it is known */
    /* Where the fingerprints of the libraries that it has been in lately are, or zero. */
    _Atomic uint64_t libraries[SW_LIBRARY_LIMIT];
    struct sw_recipe recipe;
};

enum sw_cell_cause {
    SW_CAUSE_CLOCK,
    SW_CAUSE_TIMER,
    SW_CAUSE_CALL, /* the program asked for it */
};

/* The start of a cell. The two parts of the C stack follow, and then the grains. The grains'
 * addresses run backward from the cell's end. */
struct sw_cell {
    uint64_t owner; /* as in the board's `owners` */
    uint8_t program_mark[SW_PROGRAM_MARK_SIZE];
    uint64_t time_ns, cpu_ns;
    uint32_t cause, timer_periods;
    struct sw_registers registers;
    uint64_t stack_addresses[2];
    uint32_t stack_sizes[2];
    uint32_t grains_offset, grain_count;
};

#define SW_CELL_FULL UINT32_MAX /* otherwise a cell's state is 0, or the id of the thread in it */

struct sw_board {
    uint32_t magic, size;
    pid_t recorder;
    uint64_t pid_namespace;
    uint64_t timer_period_ns;
    bool native;
    _Atomic bool is_closed;
    _Atomic uint32_t pauses; /* how often sampling was paused or resumed */
    _Atomic uint64_t lost;   /* samples that found no cell, or came too soon after a slow one */
    _Alignas(64) _Atomic uint32_t cell_states[SW_CELL_COUNT];
    _Alignas(64) _Atomic uint64_t owners[SW_SEAT_COUNT]; /* of the seats; see sw_seat_owner */
    struct sw_seat seats[SW_SEAT_COUNT];
    _Alignas(4096) uint8_t small_cells[SW_SMALL_CELLS][SW_SMALL_CELL_SIZE];
    uint8_t large_cells[SW_LARGE_CELLS][SW_LARGE_CELL_SIZE];
};

/* The timers fire only at the kernel's ticks, so there is no point in asking for much more. */
static inline uint64_t sw_board_timer_period_ns(uint32_t rate_hz)
{
    return UINT64_C(1000000000) / (rate_hz < 1000 ? rate_hz : 1000);
}

static inline bool sw_board_is_paused(const struct sw_board *board)
{
    return board->pauses % 2;
}

static inline uint64_t sw_seat_owner(pid_t pid, pid_t tid)
{
    return (uint64_t)pid << 32 | (uint32_t)tid;
}

static inline uint8_t *sw_board_cell(struct sw_board *board, size_t index, size_t *size)
{
    *size = index < SW_SMALL_CELLS ? SW_SMALL_CELL_SIZE : SW_LARGE_CELL_SIZE;
    return index < SW_SMALL_CELLS ? board->small_cells[index]
                                  : board->large_cells[index - SW_SMALL_CELLS];
}

/* Safe in a signal handler, as are the next two. NULL if the thread has no seat. */
struct sw_seat *sw_board_find_seat(struct sw_board *board, uint64_t owner);

/* The thread's seat, which is new unless it had one; NULL if there is no room. */
struct sw_seat *sw_board_take_seat(struct sw_board *board, uint64_t owner);
void sw_board_leave_seat(struct sw_board *board, struct sw_seat *seat);

/* A new board, with `*fd` for others to open it by. Returns NULL and sets errno on failure. */
struct sw_board *sw_board_create(int *fd, uint32_t rate_hz, bool native);

/* The same for this process alone. A forked child does not have it. */
struct sw_board *sw_board_create_private(uint32_t rate_hz, bool native);

/* NULL unless the path leads to a board that is still in use. */
struct sw_board *sw_board_open(const char *path);

/* Whether the caller's ids mean the same to the recorder. */
bool sw_board_shares_ids(const struct sw_board *board);

void sw_board_unmap(struct sw_board *board);
