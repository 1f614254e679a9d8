/* Calls that a stop or a signal would disturb. None of them is retried, so that harm shows. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int interrupted(long result)
{
    return result < 0 && errno == EINTR;
}

int wait_in_epoll(int milliseconds)
{
    struct epoll_event event;
    int fd = epoll_create1(0);
    int harmed = interrupted(epoll_wait(fd, &event, 1, milliseconds));
    close(fd);
    return harmed;
}

int wait_in_poll(int milliseconds)
{
    return interrupted(poll(NULL, 0, milliseconds));
}

int wait_in_nanosleep(int milliseconds)
{
    return interrupted(nanosleep(&(struct timespec){0, milliseconds * 1000000L}, NULL));
}

int wait_in_sigtimedwait(int milliseconds)
{
    sigset_t none;
    sigemptyset(&none);
    return interrupted(sigtimedwait(&none, NULL, &(struct timespec){0, milliseconds * 1000000L}));
}

int wait_in_recv(int milliseconds)
{
    int ends[2];
    char byte;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    struct timeval limit = {0, milliseconds * 1000L};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    int harmed = interrupted(recv(ends[0], &byte, 1, 0));
    close(ends[0]);
    close(ends[1]);
    return harmed;
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    (void)number;
    signals_seen++;
}

/* Real-time signals queue, so each one that is sent must arrive exactly once. */
void count_signals(int number)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

int counted_signals(void)
{
    return signals_seen;
}

/* The parent of a vfork sleeps uninterruptibly until the child ends, which this one does on EOF. */
void sleep_uninterruptibly(int fd)
{
    char byte;
    if (vfork() == 0)                  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(read(fd, &byte, 1) < 0); // NOLINT(clang-analyzer-unix.Vfork)
}
