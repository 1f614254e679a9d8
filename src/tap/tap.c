#include "tap/tap.h"

#include "tap/handler.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000
};

static struct sw_tap tap;
static sw_sigaction_function *set_action;

/* The program's own. There are two, so that a handler never finds one half written. */
static struct sigaction actions[2];
static _Atomic unsigned current_action;
static bool may_be_called_back; /* a handler of the program's was once set over ours */

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* If the program's handler calls the one that it replaced, ours, the two must not go round. So a
 * signal that was passed on is marked, in a last byte that the kernel leaves zero. */
static bool mark_passed_on(siginfo_t *signal)
{
    char *mark = (char *)(signal + 1) - 1;
    bool is_first = !*mark;
    *mark = 1;
    return is_first;
}

static void on_signal(int number, siginfo_t *signal, void *context)
{
    int saved_errno = errno; /* from a VM's callbacks */
    bool is_ours = sw_tap_handle(&tap, signal, context);
    errno = saved_errno;
    if (is_ours)
        return;
    struct sigaction *action = &actions[current_action];
    struct sigaction called = *action;
    if (!has_handler(&called) || (may_be_called_back && !mark_passed_on(signal)))
        return;
    if (called.sa_flags & SA_RESETHAND)
        action->sa_handler = SIG_DFL;
    if (called.sa_flags & SA_SIGINFO)
        called.sa_sigaction(number, signal, context);
    else
        called.sa_handler(number);
}

/* Our signals come only between system calls, so restarting is the program's choice. So is the
 * mask: a signal that we blocked, even an ignored one, would go to another thread and wake it. And
 * so is the stack: an alternate one may have room for no more than the program's own handlers. */
static int install(const struct sigaction *own, struct sigaction *replaced)
{
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART};
    if (has_handler(own)) {
        ours.sa_mask = own->sa_mask;
        ours.sa_flags = own->sa_flags & (SA_RESTART | SA_ONSTACK);
    }
    ours.sa_flags |= SA_SIGINFO;
    return set_action(SW_TAP_SIGNAL, &ours, replaced);
}

static void remember(const struct sigaction *own)
{
    actions[!current_action] = *own;
    current_action = !current_action;
}

int sw_tap_exchange_action(const struct sigaction *action, struct sigaction *old)
{
    struct sigaction before = actions[current_action];
    if (action)
        remember(action);
    if (old)
        *old = before;
    return action ? install(&actions[current_action], NULL) : 0;
}

bool sw_tap_open(struct sw_board *board, sw_sigaction_function *library_sigaction)
{
    set_action = library_sigaction;
    memcpy(tap.program_mark, (const void *)getauxval(AT_RANDOM), sizeof tap.program_mark);
    memset(&tap.seen, 0, sizeof tap.seen);
    tap.pid = getpid();
    struct sigaction now;
    if (set_action(SW_TAP_SIGNAL, NULL, &now) < 0 ||
        (now.sa_sigaction != on_signal && sw_tap_exchange_action(&now, NULL) < 0))
        return false;
    tap.board = board;
    return true;
}

bool sw_tap_keep_place(void)
{
    struct sigaction now, replaced;
    if (set_action(SW_TAP_SIGNAL, NULL, &now) < 0)
        return false;
    if (!has_handler(&now) && install(&now, &replaced) == 0) {
        if (has_handler(&replaced)) /* it came in this very moment */
            set_action(SW_TAP_SIGNAL, &replaced, NULL);
        else
            remember(&replaced);
        now = replaced;
    }
    return !has_handler(&now) || now.sa_sigaction == on_signal;
}

static void leave_place(void)
{
    struct sigaction now;
    if (set_action(SW_TAP_SIGNAL, NULL, &now) == 0 && now.sa_sigaction == on_signal)
        set_action(SW_TAP_SIGNAL, &actions[current_action], NULL);
    else
        may_be_called_back = true;
}

bool sw_tap_withdraw(void)
{
    struct sw_board *board = atomic_exchange(&tap.board, NULL);
    for (int waited_ms = 0; board && tap.handlers_running && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    for (size_t i = 0; board && i < SW_SEAT_COUNT; i++) {
        if ((pid_t)(board->owners[i] >> 32) == tap.pid) {
            sw_tap_stop_timer(&board->seats[i]);
            sw_board_leave_seat(board, &board->seats[i]);
        }
    }
    return !board || !tap.handlers_running;
}

bool sw_tap_close(void)
{
    bool was_open = tap.board;
    bool is_quiet = sw_tap_withdraw();
    if (was_open)
        leave_place();
    return is_quiet;
}

void sw_tap_forked(bool goes_on)
{
    tap.pid = getpid();
    tap.handlers_running = 0;
    memset(&tap.seen, 0, sizeof tap.seen);
    if (!goes_on && atomic_exchange(&tap.board, NULL))
        leave_place();
}

void sw_tap_sample_caller(const struct sw_registers *registers)
{
    sigset_t ours, before;
    sigemptyset(&ours);
    sigaddset(&ours, SW_TAP_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &ours, &before);
    sw_tap_answer_call(&tap, registers);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct sw_seat *sw_tap_seat(pid_t tid, bool with_timer)
{
    struct sw_board *board = tap.board;
    struct sw_seat *seat =
        board && !board->is_closed ? sw_board_take_seat(board, sw_seat_owner(tap.pid, tid)) : NULL;
    if (!seat)
        return NULL;
    seat->is_wanted = false;
    seat->is_answering = false;
    seat->rest_until_ns = seat->large_turns = seat->plan_count = 0;
    seat->last_cpu_ns = seat->paused_cpu_ns = 0;
    seat->timer = -1;
    if (with_timer)
        sw_tap_start_timer(&tap, seat, tid, board->timer_period_ns);
    memcpy(seat->program_mark, tap.program_mark, sizeof seat->program_mark);
    return seat;
}

void sw_tap_unseat(pid_t tid)
{
    struct sw_board *board = tap.board;
    struct sw_seat *seat = board ? sw_board_find_seat(board, sw_seat_owner(tap.pid, tid)) : NULL;
    if (!seat)
        return;
    sw_tap_stop_timer(seat);
    sw_board_leave_seat(board, seat);
}

bool sw_tap_owns_signal(const siginfo_t *signal)
{
    return signal->si_signo == SW_TAP_SIGNAL && sw_tap_sent(&tap, signal);
}

bool sw_tap_is_open(void)
{
    return tap.board && sw_tap_is_ours();
}

bool sw_tap_is_ours(void)
{
    return tap.pid == getpid();
}
