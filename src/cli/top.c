/* stackweave top: the recorder writes to a pipe, and what comes out of it is shown as it comes. */
#include "view/top.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/terminal.h"
#include "cli/watch.h"
#include "format/weave_reader.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define LONGEST_DELAY_S 1e9

enum {
    /* Chunks come four times a second, and an update takes the one nearest to its time. */
    DELAY_SLACK_NS = 125000000,
    FOREGROUND_CHECK_MS = 250, /* `fg` sends no signal to a job that is running */
    DRAIN_CHECK_MS = 100,
    FEWEST_LAST_ROWS = 20,
    GRACE_MS = 500,
    LARGEST_PIPE = 1 << 20,
};

enum ending {
    NOT_YET,
    BY_ITSELF, /* the target has ended, or the time is up */
    BY_REQUEST,
    BY_OUTPUT, /* it cannot be written */
};

struct session {
    struct sw_record_options options;
    uint64_t delay_ns;
    struct sw_style style;
    struct sw_watch watch;
    struct sw_held_output held_output, *held;
    int pipe[2];
    struct sw_weave_writer *writer;
    struct sw_weave_follower *follower;
    atomic_bool is_over; /* the recording */
    struct sw_top_tally tally;
    struct sw_top_view view;
    struct sw_output output;
    bool must_draw;
};

static bool read_options(const struct sw_arguments *arguments, struct session *session,
                         struct sw_error *error)
{
    if (!sw_record_options_read(arguments, &session->options, error))
        return false;
    /* The threads' page and the findings need every sample, whichever the table counts. */
    session->options.recorder.mode = SW_MODE_WALL;
    session->tally.filter = session->options.filter;
    session->view.launched = session->options.recorder.launched;
    session->view.native_rows =
        arguments->values[SW_OPTION_NATIVE] || arguments->values[SW_OPTION_INTERNALS];
    if (arguments->values[SW_OPTION_THREADS])
        session->view.page = session->view.page_beneath = SW_TOP_THREADS;
    const char *delay = arguments->values[SW_OPTION_DELAY];
    double seconds = 1;
    if (delay && !sw_options_number(delay, LONGEST_DELAY_S, &seconds))
        return sw_fail(error, "--delay needs a number of seconds, not '%s'", delay);
    session->delay_ns = (uint64_t)(seconds * 1e9);
    return true;
}

static bool start(struct session *session, struct sw_error *error)
{
    bool on_terminal = session->style.terminal;
    if (!sw_signals_open(&session->watch.signals, error) ||
        (on_terminal && !sw_terminal_open(error)))
        return false;
    if (on_terminal && session->options.recorder.launched) {
        if (!sw_held_output_open(&session->held_output, error))
            return false;
        session->held = &session->held_output;
    }
    if (pipe2(session->pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return sw_fail_errno(error, "cannot make a pipe");
    session->follower = sw_weave_follower_open(session->pipe[0], &session->tally.profile);
    session->writer = sw_weave_writer_open(session->pipe[1], error);
    return session->writer &&
           sw_watch_start(&session->watch, &session->options.recorder, session->options.command,
                          session->held, session->writer, error);
}

/* Returns false if there was none. */
static bool take_chunk(struct session *session)
{
    enum sw_weave_news news = sw_weave_follower_read(session->follower);
    if (news == SW_WEAVE_MORE)
        sw_top_tally_add(&session->tally, !sw_weave_follower_needs_stacks(session->follower));
    else if (news == SW_WEAVE_OVER)
        session->is_over = true;
    return news == SW_WEAVE_MORE;
}

/* The first chunk has only a tick or two, and the screen should not stay empty for a whole delay.
 */
static bool is_update_due(const struct session *session)
{
    const struct sw_top_tally *tally = &session->tally;
    uint64_t open_ns = tally->profile.counters.elapsed_ns - tally->at_interval.elapsed_ns;
    bool is_first = session->style.terminal && !tally->recent_ticks;
    return open_ns >= DELAY_SLACK_NS && (is_first || open_ns + DELAY_SLACK_NS >= session->delay_ns);
}

static bool write_plain(struct session *session)
{
    struct sw_screen screen = {&session->output, .style.unicode = session->style.unicode,
                               .rows = INT_MAX};
    if (session->style.terminal) {
        sw_terminal_size(&screen.columns, &screen.rows);
        screen.rows = SW_MAX(screen.rows - 2, FEWEST_LAST_ROWS); /* the prompt follows */
    }
    sw_top_draw(&session->view, &session->tally, screen);
    sw_output_text(&session->output, "\n");
    return sw_output_flush(&session->output);
}

/* A reader that has fallen behind misses an update: waiting for it would leave us deaf to signals,
 * and let samples pile up. */
static bool can_write(void)
{
    return poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

static bool draw(struct session *session)
{
    if (session->style.terminal && !sw_terminal_enter())
        session->must_draw = true;
    else if (session->must_draw && can_write()) {
        session->must_draw = false;
        if (!session->style.terminal)
            return write_plain(session);
        struct sw_screen screen = {&session->output, .style = session->style};
        sw_terminal_size(&screen.columns, &screen.rows);
        sw_top_draw(&session->view, &session->tally, screen);
    }
    return sw_output_flush(&session->output);
}

static enum ending take_keys(struct session *session)
{
    char keys[64];
    int count = sw_terminal_read_keys(keys, sizeof keys);
    for (int i = 0; i < count; i++) {
        enum sw_top_action action = sw_top_press(&session->view, keys[i]);
        if (action == SW_TOP_RESET)
            sw_top_tally_reset(&session->tally);
        if (action == SW_TOP_QUIT) {
            sw_watch_pass_on(&session->watch, SIGINT);
            return BY_REQUEST;
        }
        session->must_draw = true;
    }
    return NOT_YET;
}

static enum ending handle_events(struct session *session)
{
    enum {
        CHUNK,
        DONE,
        STOP,
        REQUEST,
        CHANGE,
        KEY
    };
    bool on_terminal = session->style.terminal;
    struct pollfd events[] = {
        [CHUNK] = {.fd = session->pipe[0], .events = POLLIN},
        [DONE] = {.fd = sw_recorder_done_fd(session->watch.recorder), .events = POLLIN},
        [STOP] = {.fd = session->watch.signals.stop_fd, .events = POLLIN},
        [REQUEST] = {.fd = session->watch.signals.request_fd, .events = POLLIN},
        [CHANGE] = {.fd = on_terminal ? sw_terminal_change_fd() : -1, .events = POLLIN},
        [KEY] = {.fd = sw_terminal_key_fd(), .events = POLLIN},
    };
    poll(events, SW_COUNT(events), FOREGROUND_CHECK_MS);
    if (events[STOP].revents) {
        sw_terminal_leave();
        sw_watch_obey_stop(&session->watch);
        session->must_draw |= on_terminal;
        return NOT_YET;
    }
    int signal = sw_signals_take(&session->watch.signals);
    if (signal)
        sw_watch_pass_on(&session->watch, signal);
    if (sw_signal_ends_recording(signal))
        return BY_REQUEST;
    if (events[CHANGE].revents) {
        sw_terminal_take_changes();
        session->must_draw = true;
        return NOT_YET;
    }
    if (events[CHUNK].revents && take_chunk(session) && is_update_due(session))
        session->must_draw |= sw_top_tally_close_interval(&session->tally);
    sw_held_output_trim(session->held);
    if (events[DONE].revents || session->is_over)
        return BY_ITSELF;
    return events[KEY].revents ? take_keys(session) : NOT_YET;
}

static void *drain(void *argument)
{
    struct session *session = argument;
    for (bool was_over = false; !was_over;) {
        was_over = session->is_over;
        while (take_chunk(session))
            continue;
        if (!session->is_over)
            poll(&(struct pollfd){.fd = session->pipe[0], .events = POLLIN}, 1, DRAIN_CHECK_MS);
    }
    return NULL;
}

/* The recorder writes its last chunks on our thread, and they may be more than the pipe holds. */
static void finish_recording(struct session *session, struct sw_error *warning)
{
    pthread_t thread;
    bool drains = pthread_create(&thread, NULL, drain, session) == 0;
    if (!drains)
        fcntl(session->pipe[0], F_SETPIPE_SZ, LARGEST_PIPE);
    struct sw_error error;
    if (sw_recorder_finish(session->watch.recorder, warning, &error))
        sw_weave_writer_finish(session->writer, &error);
    session->is_over = true;
    if (drains)
        pthread_join(thread, NULL);
}

/* The screen is gone, so its last state is left in the shell's own. */
static void write_last_table(struct session *session)
{
    bool has_news = sw_top_tally_close_interval(&session->tally);
    if (session->style.terminal) {
        session->view.page = session->view.page_beneath;
        if (session->view.page == SW_TOP_FUNCTIONS)
            session->view.sort_column = SW_TOP_OWN_TIME_COLUMN;
    }
    if (session->tally.recent_ticks && (has_news || session->must_draw || session->style.terminal))
        write_plain(session);
}

/* Most commands end at once when they are told to, and nobody need hear that we wait for them. */
static void allow_grace(const struct sw_launch *launch)
{
    enum {
        STEP_MS = 10
    };
    for (int waited_ms = 0; waited_ms < GRACE_MS && sw_launch_is_running(launch);
         waited_ms += STEP_MS)
        poll(NULL, 0, STEP_MS);
}

static int conclude(struct session *session, enum ending ending, const struct sw_error *warning)
{
    const struct sw_recorder_options *options = &session->options.recorder;
    struct sw_error error;
    if (sw_watch_failed_to_launch(&session->watch, &error)) {
        sw_say_failure(&error);
        return sw_watch_wait(&session->watch, NULL);
    }
    sw_held_output_relay(session->held);
    if (ending == BY_ITSELF)
        write_last_table(session);
    if (session->tally.profile.counters.ticks)
        sw_say_warning(warning);
    bool timed_out = options->duration_ns &&
                     session->tally.profile.counters.elapsed_ns >= options->duration_ns / 10 * 9;
    if (ending == BY_ITSELF && !options->launched && !timed_out)
        sw_say("process %d has ended", options->pid);
    if (ending == BY_REQUEST && options->launched)
        allow_grace(&session->watch.launch);
    int own_status = sw_finish_output(&session->output);
    int status =
        sw_watch_wait(&session->watch, timed_out || ending != BY_ITSELF ? "top is over" : NULL);
    return status == SW_EXIT_SUCCESS ? own_status : status;
}

static int show(struct session *session)
{
    struct sw_error error, warning;
    if (!start(session, &error))
        return sw_say_failure(&error);
    session->must_draw = session->style.terminal;
    enum ending ending = NOT_YET;
    while (!ending)
        ending = draw(session) ? handle_events(session) : BY_OUTPUT;
    sw_terminal_leave();
    finish_recording(session, &warning);
    return conclude(session, ending, &warning);
}

static int run(const struct sw_arguments *arguments)
{
    struct session session = {
        .style = sw_style_for(STDOUT_FILENO), .pipe = {-1, -1}, .output.fd = STDOUT_FILENO};
    struct sw_error error;
    if (!read_options(arguments, &session, &error))
        return sw_say_wrong_call("top", &error);
    int status = show(&session);
    sw_weave_writer_free(session.writer);
    sw_weave_follower_free(session.follower);
    sw_top_tally_free(&session.tally);
    sw_auto_close(&session.pipe[0]);
    sw_auto_close(&session.pipe[1]);
    return status;
}

const struct sw_command sw_top_command = {
    .name = "top",
    .operands = "(-p PID | [--] COMMAND...)",
    .purpose = "show live where a command or a running process spends its time",
    .details =
        "Shows the hottest functions or lines, each thread's use of the GIL, and what stands\n"
        "out, until q or Ctrl-C. Press ? for the keys. A pipe gets each update as plain text.\n\n"
        "  stackweave top -p 1234\n"
        "  stackweave top -- python job.py\n",
    .groups = SW_GROUP_CAPTURE | SW_GROUP_VIEW | SW_GROUP_TOP,
    .run = run,
};
