/* The signal engine: each thread copies itself into a cell, when its own clock says so.
 *
 * The clocks are opened from here, so the target has no descriptor of ours, and they end with us.
 * A thread that has no seat or does not answer is sampled from outside, as by `peek`. */
#include "capture/engines/engine.h"

#include "base/clock.h"
#include "capture/engines/handler_tables.h"
#include "capture/engines/probe.h"
#include "capture/engines/replay.h"
#include "capture/engines/signal_thread.h"
#include "capture/engines/stop_safety.h"
#include "capture/family.h"
#include "os/access.h"
#include "tap/tap.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define NOTABLE_QUEUEING_NS (500 * SW_MILLISECOND)
#define SWEEP_EVERY_NS (200 * SW_MILLISECOND)

enum {
    CALL_TRIES = 3
};

struct engine {
    struct sw_intake *intake;
    struct sw_family *family;
    struct sw_board *board;
    struct sw_map threads; /* by thread id */
    struct sw_replay replay;
    uint64_t next_sweep_ns, lost;
    int64_t ready_ns, sampled_ns; /* of the threads that answer: by our ticks, and by their cells */
    /* Of the one thread that is sampling itself, which may lose its seat meanwhile. */
    uint32_t call_tries;
    bool has_call;     /* its sample was recorded, and it has not been told yet */
    bool is_displaced; /* the program handles the signal itself, so none may be sent */
};

static void dismiss(struct engine *engine, pid_t tid, struct sw_signal_thread *seated)
{
    sw_signal_thread_close(seated, engine->intake->session, tid);
    sw_map_remove(&engine->threads, tid);
}

static void dismiss_all(struct engine *engine)
{
    for (struct sw_map_entry *entry; (entry = sw_map_next(&engine->threads, NULL));) {
        struct sw_signal_thread *seated = (struct sw_signal_thread *)(uintptr_t)entry->value;
        seated->seat->is_wanted = false;
        dismiss(engine, (pid_t)entry->key, seated);
    }
}

static void admit(struct engine *engine, struct sw_thread *thread)
{
    struct sw_signal_thread *seated =
        sw_signal_thread_open(engine->intake, thread, engine->is_displaced);
    if (seated)
        sw_map_put(&engine->threads, thread->task.tid, (uintptr_t)seated);
}

/* Forgets one that was of another thread or program. */
static struct sw_signal_thread *seated_of(struct engine *engine, const struct sw_thread *thread)
{
    struct sw_signal_thread *seated = sw_map_get_pointer(&engine->threads, thread->task.tid);
    if (seated && (seated->id != thread->id || seated->generation != thread->process->generation ||
                   !seated->seat->is_wanted)) {
        dismiss(engine, thread->task.tid, seated);
        return NULL;
    }
    return seated;
}

/* A thread's first cells teach us its stack and its libraries, and a caller can be asked again. */
static bool take_call(struct engine *engine, struct sw_thread *thread,
                      struct sw_signal_thread *seated, uint64_t time_ns)
{
    struct sw_intake *intake = engine->intake;
    bool is_whole =
        !intake->native || (!intake->sample.c_frames_withheld && intake->weaver.unwinding.complete);
    if (!is_whole && ++engine->call_tries < CALL_TRIES)
        return false;
    engine->call_tries = 0;
    sw_intake_deliver_past(intake, thread, time_ns, seated->weights.asked_period_ns, 1);
    return true;
}

static void take_cell(struct engine *engine, size_t index)
{
    struct sw_intake *intake = engine->intake;
    struct sw_bytes cell;
    cell.data = sw_board_cell(engine->board, index, &cell.size);
    struct sw_cell head = *(const struct sw_cell *)cell.data;
    struct sw_thread *thread = sw_family_thread(engine->family, (pid_t)head.owner);
    struct sw_signal_thread *seated = thread ? seated_of(engine, thread) : NULL;
    if (!seated || memcmp(head.program_mark, thread->process->space.cookie, SW_COOKIE_SIZE) != 0)
        return;
    bool is_call = head.cause == SW_CAUSE_CALL;
    if (!is_call) {
        if (seated->is_deaf) /* its time so far has been counted from outside */
            seated->weights.cpu_ns = 0;
        seated->is_deaf = false;
        seated->silent_since.tick = 0;
        seated->counted_cpu_ns = head.cpu_ns;
    }
    bool woven = sw_replay_cell(&engine->replay, intake, thread, seated->seat, &head, cell);
    if (woven && is_call) {
        engine->has_call = take_call(engine, thread, seated, head.time_ns);
    } else if (woven) {
        struct sw_share share = sw_signal_weights_share(&seated->weights, &head);
        engine->sampled_ns += (int64_t)share.duration_ns;
        sw_intake_deliver_past(intake, thread, head.time_ns, share.duration_ns, share.count);
    }
    intake->session->batch.counters.torn += !woven && !is_call && thread->process->has_program;
    if (seated_of(engine, thread))
        sw_signal_thread_publish(seated, thread);
}

struct arrival {
    uint64_t time_ns;
    size_t index;
};

static int compare_arrivals(const void *a, const void *b)
{
    uint64_t left = ((const struct arrival *)a)->time_ns;
    uint64_t right = ((const struct arrival *)b)->time_ns;
    return (left > right) - (left < right);
}

static void take_cells(struct engine *engine)
{
    struct sw_board *board = engine->board;
    struct arrival arrivals[SW_CELL_COUNT];
    size_t count = 0;
    for (size_t i = 0, size; i < SW_CELL_COUNT; i++)
        if (atomic_load_explicit(&board->cell_states[i], memory_order_acquire) == SW_CELL_FULL)
            arrivals[count++] =
                (struct arrival){((struct sw_cell *)sw_board_cell(board, i, &size))->time_ns, i};
    qsort(arrivals, count, sizeof *arrivals, compare_arrivals);
    for (size_t i = 0; i < count; i++) {
        take_cell(engine, arrivals[i].index);
        atomic_store_explicit(&board->cell_states[arrivals[i].index], 0, memory_order_release);
    }
    uint64_t lost = board->lost;
    engine->intake->session->batch.counters.lost += (uint32_t)(lost - engine->lost);
    engine->lost = lost;
}

static bool has_ended(const struct engine *engine, pid_t tid)
{
    return tid && !sw_family_thread(engine->family, tid) && kill(tid, 0) < 0 && errno == ESRCH;
}

/* A thread that is killed leaves its seat taken, and perhaps a cell. */
static void sweep(struct engine *engine)
{
    struct sw_board *board = engine->board;
    sw_pids gone = {0};
    SW_MAP_EACH (entry, &engine->threads)
        if (!sw_family_thread(engine->family, (pid_t)entry->key))
            SW_VECTOR_PUSH(&gone, (pid_t)entry->key);
    SW_VECTOR_EACH (tid, &gone)
        dismiss(engine, *tid, sw_map_get_pointer(&engine->threads, *tid));
    SW_VECTOR_FREE(&gone);
    for (size_t i = 0; i < SW_SEAT_COUNT; i++) {
        uint64_t owner = board->owners[i];
        if (has_ended(engine, (pid_t)owner) && board->owners[i] == owner)
            sw_board_leave_seat(board, &board->seats[i]);
    }
    for (size_t i = 0; i < SW_CELL_COUNT; i++) {
        uint32_t state = board->cell_states[i];
        if (state != SW_CELL_FULL && has_ended(engine, (pid_t)state))
            atomic_compare_exchange_strong(&board->cell_states[i], &state, 0);
    }
}

static void mind_handler(struct engine *engine)
{
    if (engine->is_displaced == !sw_tap_keep_place())
        return;
    engine->is_displaced = !engine->is_displaced;
    dismiss_all(engine);
    sw_session_warn(engine->intake->session,
                    "the program set a handler for SIGURG while it was recorded, so from then "
                    "on it was sampled from outside, with fewer C frames; set it earlier");
}

static void collect(void *state)
{
    struct engine *engine = state;
    take_cells(engine);
    uint64_t now_ns = engine->intake->session->now_ns;
    if (engine->intake->session->options.own_process) {
        mind_handler(engine);
        sw_handler_tables_catch_up(now_ns);
    }
    if (now_ns >= engine->next_sweep_ns) {
        engine->next_sweep_ns = now_ns + SWEEP_EVERY_NS;
        sweep(engine);
    }
}

static void sample_outside(struct sw_intake *intake, struct sw_thread *thread)
{
    if (!thread->process->vm)
        sw_probe_sample(intake, thread);
    else
        sw_stop_safety_sample_unstopped(intake, thread);
}

/* A thread that waits for a processor looks as if it ran, and a new one may wait long inside
 * `clone`. In our own process its clock can be read, so it gets no more ticks than it has used. */
static void sample_own_outside(struct sw_intake *intake, struct sw_thread *thread,
                               uint64_t *counted_cpu_ns)
{
    const struct sw_session *session = intake->session;
    uint64_t period_ns = SW_SECOND / session->options.rate_hz;
    uint64_t cpu_ns = sw_clock_read(sw_thread_clock(thread->task.tid));
    uint64_t used = (cpu_ns - SW_MIN(*counted_cpu_ns, cpu_ns) + period_ns - 1) / period_ns;
    uint64_t ticks = session->to.tick - (thread->awaited ? thread->asked_at : session->from).tick;
    if (used < ticks) {
        sw_thread_hide(thread);
        if (!used)
            return;
        ticks = used;
        struct sw_moment start = {session->to.tick - ticks,
                                  session->to.ns - SW_MIN(ticks * period_ns, session->to.ns)};
        sw_thread_await_from(thread, start);
    }
    sample_outside(intake, thread);
    if (!thread->awaited)
        *counted_cpu_ns += ticks * period_ns;
}

static void sample(void *state, struct sw_thread *thread)
{
    struct engine *engine = state;
    struct sw_signal_thread *seated = seated_of(engine, thread);
    if (seated && sw_signal_thread_needs_reopening(seated, thread, engine->is_displaced)) {
        dismiss(engine, thread->task.tid, seated);
        seated = NULL;
    }
    /* The first tick makes up for the part of a period that a thread's life ends with. It may have
     * unwind tables to load, so the clock is started before it. */
    if (!seated || seated->is_deaf) {
        if (!seated && sw_process_confirm(thread->process))
            admit(engine, thread);
        if (!thread->process->has_program)
            sw_thread_hide(thread);
        else if (engine->intake->session->options.own_process &&
                 (seated = seated_of(engine, thread)))
            sample_own_outside(engine->intake, thread, &seated->counted_cpu_ns);
        else
            sample_outside(engine->intake, thread);
        if ((seated = seated_of(engine, thread)))
            sw_signal_thread_publish(seated, thread);
        return;
    }
    const struct sw_session *session = engine->intake->session;
    engine->ready_ns += (int64_t)(session->to.ns - session->from.ns);
    thread->awaited = false;
    sw_thread_hide(thread);
    sw_signal_thread_inquire(seated, thread);
}

static void note_sleeper(void *state, struct sw_thread *thread)
{
    struct engine *engine = state;
    struct sw_signal_thread *seated = sw_map_get_pointer(&engine->threads, thread->task.tid);
    if (seated)
        seated->silent_since.tick = 0;
}

static bool receive(void *state, struct sw_thread *caller)
{
    struct engine *engine = state;
    collect(engine);
    if (!seated_of(engine, caller))
        admit(engine, caller);
    bool has_call = engine->has_call;
    engine->has_call = false;
    return has_call;
}

static void rest(void *state)
{
    dismiss_all(state);
}

static void *start(struct sw_intake *intake, struct sw_family *family)
{
    struct engine *engine = SW_NEW(struct engine);
    struct sw_board *board = intake->session->options.board;
    *engine = (struct engine){intake, family, board, .lost = board->lost};
    return engine;
}

/* Sleep is counted by the clock on the wall, so its share is then too large. */
static void note_queueing(const struct engine *engine)
{
    struct sw_session *session = engine->intake->session;
    int64_t queued_ns = engine->ready_ns - engine->sampled_ns;
    if (!session->options.own_process && session->saw_vm && session->options.mode == SW_MODE_WALL &&
        queued_ns > (int64_t)NOTABLE_QUEUEING_NS && queued_ns > engine->sampled_ns / 2)
        sw_session_warn(
            session,
            "threads waited about %.1f s for a processor and ran for %.1f s; the signal "
            "engine leaves that wait out, so sleep looks larger beside the rest than it was",
            (double)queued_ns / 1e9, (double)engine->sampled_ns / 1e9);
}

static void stop(void *state)
{
    struct engine *engine = state;
    take_cells(engine);
    note_queueing(engine);
    dismiss_all(engine);
    sw_map_free(&engine->threads);
    sw_replay_free(&engine->replay);
    free(engine);
}

const struct sw_engine sw_signal_engine = {
    .name = "signal",
    .native = true,
    .needs_board = true,
    .works_inside = true,
    .trust_ns = 100 * SW_MICROSECOND,
    .highest_rate_hz = 40000, /* a signal takes much of such a period */
    .check = sw_access_can_read,
    .start = start,
    .collect = collect,
    .sample = sample,
    .note_sleeper = note_sleeper,
    .receive = receive,
    .rest = rest,
    .stop = stop,
};
