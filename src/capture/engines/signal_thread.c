#include "capture/engines/signal_thread.h"

#include "base/clock.h"
#include "os/proc.h"
#include "tap/tap.h"

#include <errno.h>
#include <string.h>

#define SILENCE_NS (12 * SW_MILLISECOND) /* after which we ask why a running thread is silent */
#define SIGNAL_BIT (UINT64_C(1) << (SW_TAP_SIGNAL - 1))
#define SWALLOWED_NS (40 * SW_MILLISECOND)

void sw_signal_thread_publish(struct sw_signal_thread *seated, struct sw_thread *thread)
{
    struct sw_vm *vm = thread->process->vm;
    seated->seat->stack_top = thread->stack_top;
    if (vm && vm->kind->write_recipe)
        vm->kind->write_recipe(vm, &thread->vm, &seated->seat->recipe);
}

static void note_lack_of_clock(struct sw_session *session)
{
    if (errno != ESRCH && session->options.rate_hz > SW_SECOND / sw_kernel_tick_ns())
        sw_session_warn(
            session,
            "perf events cannot be had here (%s), so a running thread was sampled only at "
            "the kernel's ticks, %u times a second. Each sample counts as several, and a program "
            "that repeats itself in step with the ticks can be misjudged",
            strerror(errno), (unsigned)(SW_SECOND / sw_kernel_tick_ns()));
}

static bool blocks_signal(pid_t tid)
{
    struct sw_proc_status status;
    return sw_proc_status(tid, &status) && status.blocked_signals & SIGNAL_BIT;
}

/* In our own process, a signal that we could not handle would reach the program: its own handler,
 * or its sigwait. */
static bool must_spare(const struct sw_thread *thread, bool is_displaced)
{
    return thread->process->session->options.own_process &&
           (is_displaced || blocks_signal(thread->task.tid));
}

/* A period that is a little off, by a chance amount, drifts through any program's own cycle. */
static uint64_t drifting_period_ns(uint64_t asked_ns, uint64_t seed)
{
    uint64_t hundred_thousandths = 97000 + sw_hash_word(seed) % 2000;
    return asked_ns * hundred_thousandths / 100000;
}

static void start_clock(struct sw_session *session, struct sw_signal_thread *seated, pid_t tid)
{
    uint64_t period_ns =
        drifting_period_ns(seated->weights.asked_period_ns, session->now_ns + seated->id);
    /* Under `record`, the preloaded handler would take the clock's signals for its own. */
    if (session->options.own_process && getenv(SW_BOARD_VARIABLE))
        return;
    seated->clock_fd = sw_perf_open_clock(tid, period_ns, SW_TAP_SIGNAL);
    if (seated->clock_fd >= 0 && !sw_task_may_keep(seated->clock_fd)) {
        sw_perf_close_clock(seated->clock_fd);
        seated->clock_fd = -1;
        errno = EMFILE;
    }
    if (seated->clock_fd < 0)
        note_lack_of_clock(session);
    else
        seated->weights.clock_period_ns = period_ns;
}

struct sw_signal_thread *sw_signal_thread_open(struct sw_intake *intake, struct sw_thread *thread,
                                               bool is_displaced)
{
    struct sw_session *session = intake->session;
    bool is_spared = must_spare(thread, is_displaced);
    struct sw_seat *seat =
        session->options.own_process
            ? sw_tap_seat(thread->task.tid, !is_spared)
            : sw_board_find_seat(session->options.board,
                                 sw_seat_owner(thread->process->pid, thread->task.tid));
    if (!seat || memcmp(seat->program_mark, thread->process->space.cookie, SW_COOKIE_SIZE) != 0)
        return NULL;
    struct sw_signal_thread *seated = SW_NEW(struct sw_signal_thread);
    *seated = (struct sw_signal_thread){thread->id, thread->process->generation, .seat = seat,
                                        .clock_fd = -1};
    for (size_t i = 0; i < SW_LIBRARY_LIMIT; i++)
        seat->libraries[i] = 0;
    seat->recipe.kind = SW_RECIPE_NONE;
    memset(seat->recipe.words, 0, sizeof seat->recipe.words);
    seat->recipe.wants_collector = !intake->native;
    sw_intake_copy(intake, thread, false); /* finds its frames, for the recipe */
    sw_signal_thread_publish(seated, thread);
    seated->weights = (struct sw_signal_weights){
        .asked_period_ns = SW_SECOND / session->options.rate_hz,
        .timer_period_ns = sw_board_timer_period_ns(session->options.rate_hz),
    };
    seated->admitted_ns = session->now_ns;
    seated->is_deaf = seated->is_spared = is_spared;
    if (!is_spared)
        start_clock(session, seated, thread->task.tid);
    seat->has_clock = seated->clock_fd >= 0;
    seat->is_wanted = true;
    return seated;
}

void sw_signal_thread_close(struct sw_signal_thread *seated, const struct sw_session *session,
                            pid_t tid)
{
    sw_perf_close_clock(seated->clock_fd);
    if (session->options.own_process)
        sw_tap_unseat(tid);
    free(seated);
}

/* A handler that was set behind the C library's back shows only in that the thread goes on
 * computing, and no cell comes. */
static bool swallows_signals(struct sw_signal_thread *seated, pid_t tid)
{
    uint64_t user_ns = 1 + sw_proc_count(tid, SW_PROC_USER_CENTISECONDS) * 10 * SW_MILLISECOND;
    if (!seated->silent_user_ns)
        seated->silent_user_ns = user_ns;
    return user_ns > seated->silent_user_ns + SWALLOWED_NS + 4 * seated->weights.asked_period_ns;
}

/* Silence is mostly a long system call or a wait for a processor, and a signal will follow. */
void sw_signal_thread_inquire(struct sw_signal_thread *seated, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    if (!seated->silent_since.tick) {
        seated->silent_since = session->to;
        seated->silent_user_ns = 0;
        seated->next_inquiry_ns = session->now_ns + SILENCE_NS;
    }
    if (session->now_ns < seated->next_inquiry_ns)
        return;
    seated->next_inquiry_ns = session->now_ns + SILENCE_NS;
    bool was_answering = seated->seat->is_answering;
    struct sw_proc_status status;
    if (!sw_process_confirm(thread->process) || !sw_proc_status(thread->task.tid, &status))
        return;
    /* It is blocked in our own handler too, where the thread may be waiting for a processor. */
    bool is_blocked = status.blocked_signals & status.pending_signals & SIGNAL_BIT;
    seated->is_deaf = (is_blocked && !was_answering && !seated->seat->is_answering) ||
                      !(status.caught_signals & SIGNAL_BIT) ||
                      (seated->clock_fd < 0 && seated->seat->timer < 0) ||
                      swallows_signals(seated, thread->task.tid);
    if (seated->is_deaf)
        sw_thread_await_from(thread, seated->silent_since);
}

bool sw_signal_thread_needs_reopening(struct sw_signal_thread *seated,
                                      const struct sw_thread *thread, bool is_displaced)
{
    uint64_t now_ns = thread->process->session->now_ns;
    if (!seated->is_deaf || now_ns < seated->next_inquiry_ns)
        return false;
    /* Threads block every signal for moments, as when they start or start another. */
    seated->next_inquiry_ns = now_ns + SW_MIN((now_ns - seated->admitted_ns) / 2, SILENCE_NS);
    return seated->is_spared != must_spare(thread, is_displaced);
}
