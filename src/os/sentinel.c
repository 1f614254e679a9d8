#include "os/sentinel.h"

#include "base/clock.h"
#include "os/proc.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_EVERY_MS = 50
};

static bool is_stopped(pid_t pid)
{
    char text[128];
    sw_proc_read(pid, "stat", text, sizeof text);
    return *sw_proc_find_field(text, SW_PROC_STATE) == 'T';
}

static _Noreturn void watch(struct sw_sentinel_words *shared, pid_t watched, int lifeline_fd)
{
    prctl(PR_SET_NAME, "sw-sentinel");
    setsid();
    dup2(lifeline_fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    struct pollfd lifeline = {STDIN_FILENO, POLLIN, 0};
    while (poll(&lifeline, 1, WATCH_EVERY_MS) == 0) {
        shared->used_ms = sw_clock_read(CLOCK_PROCESS_CPUTIME_ID) / SW_MILLISECOND;
        if (shared->holding && is_stopped(watched) && shared->holding) {
            shared->owe_stop = true;
            kill(watched, SIGCONT);
        }
    }
    _exit(0);
}

void sw_sentinel_start(struct sw_sentinel *sentinel)
{
    *sentinel = (struct sw_sentinel){0};
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return;
    struct sw_sentinel_words *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t watched = getpid();
    /* Twice, so that the launched command stays our only child. */
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0 && fork() == 0)
        watch(shared, watched, lifeline[0]);
    if (child == 0)
        _exit(0);
    if (child > 0)
        waitpid(child, NULL, 0);
    close(lifeline[0]);
    if (shared == MAP_FAILED)
        close(lifeline[1]);
    else
        *sentinel = (struct sw_sentinel){shared, lifeline[1]};
}

void sw_sentinel_end(struct sw_sentinel *sentinel)
{
    if (!sentinel->shared)
        return;
    close(sentinel->lifeline_fd);
    munmap(sentinel->shared, sizeof *sentinel->shared);
    sentinel->shared = NULL;
}

bool sw_sentinel_hold(struct sw_sentinel *sentinel)
{
    if (!sentinel->shared)
        return true;
    if (sentinel->shared->owe_stop && sentinel->shared->holding)
        return false;
    sentinel->shared->holding = true;
    return true;
}

void sw_sentinel_all_released(struct sw_sentinel *sentinel)
{
    if (!sentinel->shared)
        return;
    sentinel->shared->holding = false;
    if (atomic_exchange(&sentinel->shared->owe_stop, false))
        kill(getpid(), SIGSTOP);
}
