#include "tap/board.h"

#include "tap/sealed_memory.h"

static uint64_t own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

static struct sw_board *set_up(struct sw_board *board, uint32_t rate_hz, bool native)
{
    board->magic = SW_BOARD_MAGIC;
    board->size = sizeof *board;
    board->recorder = getpid();
    board->timer_period_ns = sw_board_timer_period_ns(rate_hz);
    board->native = native;
    board->pid_namespace = own_pid_namespace();
    return board;
}

struct sw_board *sw_board_create(int *fd, uint32_t rate_hz, bool native)
{
    struct sw_board *board = sw_sealed_memory_create("stackweave", sizeof *board, fd);
    return board ? set_up(board, rate_hz, native) : NULL;
}

struct sw_board *sw_board_create_private(uint32_t rate_hz, bool native)
{
    void *start = mmap(NULL, sizeof(struct sw_board), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, sizeof(struct sw_board), MADV_DONTFORK);
    madvise(start, sizeof(struct sw_board), MADV_NOHUGEPAGE); /* little of it is ever touched */
    return set_up(start, rate_hz, native);
}

struct sw_board *sw_board_open(const char *path)
{
    struct sw_board *board = sw_sealed_memory_open(path, sizeof *board);
    if (board && (board->magic != SW_BOARD_MAGIC || board->size != sizeof *board ||
                  board->is_closed || !sw_board_shares_ids(board))) {
        sw_board_unmap(board);
        return NULL;
    }
    return board;
}

bool sw_board_shares_ids(const struct sw_board *board)
{
    return board->pid_namespace == own_pid_namespace();
}

void sw_board_unmap(struct sw_board *board)
{
    if (board)
        munmap(board, sizeof *board);
}
