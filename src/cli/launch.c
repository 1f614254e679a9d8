#include "cli/launch.h"

#include "base/alloc.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WITNESS_PATIENCE_MS = 1000,
    RELAY_INTERVAL_MS = 50,
};

static _Noreturn void run_command(char *const *command, const struct sw_signals *signals,
                                  int gate_fd, int failure_fd)
{
    char byte;
    while (read(gate_fd, &byte, 1) < 0 && errno == EINTR)
        continue;
    sw_signals_restore(signals);
    execvp(command[0], command);
    int failure = errno;
    sw_write_all(failure_fd, &failure, sizeof failure);
    _exit(failure == ENOENT ? SW_EXIT_NOT_FOUND : SW_EXIT_CANNOT_RUN);
}

/* Nothing in a signal tells whether it was sent to us alone or to our whole process group, as by
 * Ctrl-C, `timeout` or `kill %1`. The witness is an idle member of the group with our signals
 * blocked: asked about one, it answers whether it has had it too. The kernel signals a group's
 * newest member first, so the answer is ready before we ask. */
static _Noreturn void run_witness(int fd)
{
    prctl(PR_SET_NAME, "signal-witness"); /* or `killall stackweave` would pass for the group */
    for (int signal; read(fd, &signal, sizeof signal) == sizeof signal;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, signal);
        bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == signal;
        sw_write_all(fd, &seen, sizeof seen);
    }
    _exit(0);
}

/* If it cannot be had, every signal is passed on. */
static void start_witness(struct sw_launch *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    launch->witness_pid = fork();
    if (!launch->witness_pid) {
        close(launch->gate_fd);
        close(ends[0]);
        run_witness(ends[1]);
    }
    close(ends[1]);
    launch->witness_fd = ends[0];
}

static bool reached_group(const struct sw_launch *launch, int signal)
{
    bool seen;
    while (recv(launch->witness_fd, &seen, sizeof seen, MSG_DONTWAIT) > 0)
        continue; /* answers that came too late */
    struct pollfd answer = {.fd = launch->witness_fd, .events = POLLIN};
    return send(launch->witness_fd, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
           poll(&answer, 1, WITNESS_PATIENCE_MS) > 0 &&
           read(launch->witness_fd, &seen, sizeof seen) > 0 && seen;
}

static void end_child(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

bool sw_launch_prepare(struct sw_launch *launch, char *const *command, struct sw_held_output *held,
                       const struct sw_signals *signals, struct sw_error *error)
{
    int gate[2], failure[2];
    if (pipe2(gate, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC | O_NONBLOCK) < 0)
        return sw_fail_errno(error, "cannot start %s", command[0]);
    pid_t pid = fork();
    if (pid < 0)
        return sw_fail_errno(error, "cannot start %s", command[0]);
    if (!pid) {
        close(gate[1]);
        sw_held_output_redirect(held);
        run_command(command, signals, gate[0], failure[1]);
    }
    close(gate[0]);
    close(failure[1]);
    *launch = (struct sw_launch){
        .program = command[0],
        .pid = pid,
        .gate_fd = gate[1],
        .failure_fd = failure[0],
        .witness_fd = -1,
        .held = held,
    };
    start_witness(launch);
    return true;
}

void sw_launch_release(const struct sw_launch *launch)
{
    close(launch->gate_fd);
}

void sw_launch_cancel(const struct sw_launch *launch)
{
    end_child(launch->pid);
    end_child(launch->witness_pid);
}

bool sw_launch_pass_on(const struct sw_launch *launch, int signal)
{
    bool to_group = reached_group(launch, signal);
    if (!to_group || getpgid(launch->pid) != getpgrp())
        kill(launch->pid, signal);
    return to_group;
}

bool sw_launch_failed(const struct sw_launch *launch, struct sw_error *error)
{
    int failure;
    if (read(launch->failure_fd, &failure, sizeof failure) != sizeof failure)
        return false;
    errno = failure;
    if (failure == ENOENT)
        sw_fail(error, "%s: command not found", launch->program);
    else
        sw_fail_errno(error, "cannot run %s", launch->program);
    return true;
}

bool sw_launch_is_running(const struct sw_launch *launch)
{
    siginfo_t ended = {0};
    return waitid(P_PID, launch->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
}

static void say_killed(const struct sw_launch *launch, int signal)
{
    static const char *const names[NSIG] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
        [SIGSEGV] = "SIGSEGV", [SIGPIPE] = "SIGPIPE", [SIGTERM] = "SIGTERM",
    };
    SW_AUTO_FREE char *number = sw_format_text("signal %d", signal);
    sw_say("%s was killed by %s (%s)", launch->program, names[signal] ? names[signal] : number,
           strsignal(signal));
}

int sw_launch_wait(const struct sw_launch *launch, struct sw_signals *signals)
{
    sw_signals_watch_children(signals);
    int status;
    pid_t ended;
    while (!(ended = waitpid(launch->pid, &status, WNOHANG))) {
        struct pollfd events[] = {{.fd = signals->request_fd, .events = POLLIN},
                                  {.fd = signals->stop_fd, .events = POLLIN}};
        sw_held_output_relay(launch->held);
        poll(events, SW_COUNT(events), launch->held ? RELAY_INTERVAL_MS : -1);
        if (events[1].revents)
            sw_signals_obey_stop(signals);
        int signal = sw_signals_take(signals);
        if (signal && signal != SIGCHLD)
            sw_launch_pass_on(launch, signal);
    }
    sw_held_output_relay(launch->held);
    end_child(launch->witness_pid);
    if (ended < 0)
        return SW_EXIT_FAILURE;
    if (WIFSIGNALED(status))
        say_killed(launch, WTERMSIG(status));
    return WIFSIGNALED(status) ? SW_EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
