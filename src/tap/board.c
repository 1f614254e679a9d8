#include "tap/board.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Nobody can then make the others fault by shortening it. */
    SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL,
};

static uint64_t own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

static struct sw_board *map(int fd)
{
    void *start = mmap(NULL, sizeof(struct sw_board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, sizeof(struct sw_board), MADV_DONTDUMP); /* it has other processes' stacks */
    return start;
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
    *fd = memfd_create("stackweave", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0)
        return NULL;
    bool is_sized =
        ftruncate(*fd, sizeof(struct sw_board)) == 0 && fcntl(*fd, F_ADD_SEALS, SEALS) == 0;
    struct sw_board *board = is_sized ? map(*fd) : NULL;
    if (!board) {
        int failure = errno;
        close(*fd);
        *fd = -1;
        errno = failure;
        return NULL;
    }
    return set_up(board, rate_hz, native);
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

/* The path names a descriptor of a process that may have ended, and whose id another now has. */
struct sw_board *sw_board_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size != sizeof(struct sw_board))
        return NULL;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    long seals = syscall(SYS_fcntl, fd, F_GET_SEALS); /* musl has no fcntl64 */
    struct sw_board *board = (seals & SEALS) == SEALS ? map(fd) : NULL;
    close(fd);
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
