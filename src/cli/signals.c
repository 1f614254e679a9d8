#include "cli/signals.h"

#include "base/alloc.h"

#include <sys/signalfd.h>
#include <unistd.h>

static void do_nothing(int signal)
{
    (void)signal;
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* With a handler and not SIG_IGN, which a launched command would inherit. */
void sw_signals_survive_failed_writes(void)
{
    static const int signals[] = {SIGPIPE, SIGXFSZ};
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < SW_COUNT(signals); i++)
        if (!is_ignored(signals[i]))
            sigaction(signals[i], &action, NULL);
}

static void fill_unless_ignored(sigset_t *set, const int *signals, size_t count)
{
    sigemptyset(set);
    for (size_t i = 0; i < count; i++)
        if (!is_ignored(signals[i]))
            sigaddset(set, signals[i]);
}

bool sw_signals_open(struct sw_signals *signals, struct sw_error *error)
{
    static const int requests[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    fill_unless_ignored(&signals->requests, requests, SW_COUNT(requests));
    fill_unless_ignored(&signals->stops, stops, SW_COUNT(stops));
    /* A script's `&` ignores SIGINT, and the script then sends just that to end the recording. */
    sigaddset(&signals->requests, SIGINT);
    sigaddset(&signals->requests, SIGTERM);

    sigset_t blocked;
    sigorset(&blocked, &signals->requests, &signals->stops);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &signals->inherited_mask);
    /* Ignoring SIGCHLD would throw the command's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
              &signals->inherited_child_action);

    signals->request_fd = signalfd(-1, &signals->requests, SFD_CLOEXEC | SFD_NONBLOCK);
    signals->stop_fd = signalfd(-1, &signals->stops, SFD_CLOEXEC);
    if (signals->request_fd < 0 || signals->stop_fd < 0)
        return sw_fail_errno(error, "cannot watch for signals");
    return true;
}

void sw_signals_restore(const struct sw_signals *signals)
{
    sigaction(SIGCHLD, &signals->inherited_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->inherited_mask, NULL);
}

int sw_signals_take(const struct sw_signals *signals)
{
    struct signalfd_siginfo taken;
    return read(signals->request_fd, &taken, sizeof taken) > 0 ? (int)taken.ssi_signo : 0;
}

bool sw_signal_ends_recording(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

/* `stop_fd` is never read. The signal stays pending, so a SIGCONT that overtakes us discards it. */
void sw_signals_obey_stop(const struct sw_signals *signals)
{
    pthread_sigmask(SIG_UNBLOCK, &signals->stops, NULL);
    pthread_sigmask(SIG_BLOCK, &signals->stops, NULL);
}

void sw_signals_watch_children(struct sw_signals *signals)
{
    sigaddset(&signals->requests, SIGCHLD);
    signalfd(signals->request_fd, &signals->requests, 0);
}
