#include "cli/terminal.h"

#include "base/alloc.h"
#include "base/output.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

/* The second screen, no cursor, and no wrapping: a terminal may think a character wider than we
 * do, and that must not push the other rows down. */
#define ENTER "\033[?1049h\033[?25l\033[?7l\033[2J"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

enum {
    USUAL_COLUMNS = 80,
    USUAL_ROWS = 24,
};

/* Those that end a process, and that cli/signals.h does not take. */
static const int fatal_signals[] = {SIGABRT, SIGALRM, SIGBUS, SIGFPE,  SIGILL,    SIGIO,  SIGPROF,
                                    SIGPWR,  SIGSEGV, SIGSYS, SIGTRAP, SIGVTALRM, SIGXCPU};

static struct {
    int key_fd, change_fd;
    volatile sig_atomic_t is_entered;
    bool has_modes, is_stale;
    struct termios modes; /* as they were */
    struct sigaction previous[NSIG];
} terminal;

/* Safe in a signal handler. */
void sw_terminal_leave(void)
{
    if (!terminal.is_entered)
        return;
    terminal.is_entered = false;
    sw_write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    if (terminal.has_modes)
        tcsetattr(terminal.key_fd, TCSANOW, &terminal.modes);
}

static void on_fatal_signal(int signal)
{
    sw_terminal_leave();
    sigaction(signal, &terminal.previous[signal], NULL);
    raise(signal);
}

bool sw_terminal_open(struct sw_error *error)
{
    terminal.key_fd =
        isatty(STDIN_FILENO) ? STDIN_FILENO : open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
    for (size_t i = 0; i < SW_COUNT(fatal_signals); i++) {
        struct sigaction *previous = &terminal.previous[fatal_signals[i]];
        if (sigaction(fatal_signals[i], NULL, previous) == 0 && previous->sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    }
    sigset_t changes;
    sigemptyset(&changes);
    sigaddset(&changes, SIGWINCH);
    sigaddset(&changes, SIGCONT);
    sigprocmask(SIG_BLOCK, &changes, NULL);
    terminal.change_fd = signalfd(-1, &changes, SFD_CLOEXEC | SFD_NONBLOCK);
    return terminal.change_fd >= 0 || sw_fail_errno(error, "cannot watch for signals");
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool sw_terminal_enter(void)
{
    if (is_in_background()) {
        terminal.is_entered = false; /* the shell took it while SIGSTOP held us */
        return false;
    }
    if (terminal.is_entered && !terminal.is_stale)
        return true;
    if (!terminal.is_entered)
        terminal.has_modes = tcgetattr(terminal.key_fd, &terminal.modes) == 0;
    terminal.is_entered = true;
    terminal.is_stale = false;
    struct termios modes = terminal.modes;
    modes.c_lflag &= ~(ICANON | ECHO);
    modes.c_iflag &= ~IXON; /* Ctrl-S would block us, signals and all */
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    if (terminal.has_modes)
        tcsetattr(terminal.key_fd, TCSANOW, &modes);
    sw_write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
    return true;
}

int sw_terminal_change_fd(void)
{
    return terminal.change_fd;
}

void sw_terminal_take_changes(void)
{
    for (struct signalfd_siginfo taken; read(terminal.change_fd, &taken, sizeof taken) > 0;)
        terminal.is_stale |= taken.ssi_signo == SIGCONT;
}

int sw_terminal_key_fd(void)
{
    return terminal.is_entered && terminal.has_modes ? terminal.key_fd : -1;
}

/* One past an arrow's or a function key's sequence, whose digits are no keys of ours. */
static int skip_sequence(const char *bytes, int at, int size)
{
    for (at += 2; at < size && (bytes[at] < '@' || bytes[at] > '~');)
        at++;
    return at + 1;
}

int sw_terminal_read_keys(char *keys, int most)
{
    int size = (int)read(terminal.key_fd, keys, most), count = 0;
    /* After a hang-up the descriptor stays readable, and is no terminal any more. */
    if (size <= 0 && !isatty(terminal.key_fd))
        terminal.has_modes = false;
    for (int at = 0; at < size;) {
        if (keys[at] == SW_KEY_ESCAPE && at + 1 < size && strchr("[O", keys[at + 1]))
            at = skip_sequence(keys, at, size);
        else
            keys[count++] = keys[at++];
    }
    return count;
}

void sw_terminal_size(int *columns, int *rows)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
    *rows = size.ws_row ? size.ws_row : USUAL_ROWS;
}
