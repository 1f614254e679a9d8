/* stackweave record: streams samples to a recording, then makes the output from it. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/watch.h"
#include "view/summary.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum {
    PROGRESS_INTERVAL_MS = 200
};

struct session {
    struct sw_record_options options;
    struct sw_destination destination;
    struct sw_watch watch;
    char *stream_path;
    int stream_fd;
    struct sw_weave_writer *writer;
};

static bool start(struct session *session, struct sw_error *error)
{
    struct sw_record_options *options = &session->options;
    /* Opening a named pipe waits for its reader, and Ctrl-C must still end that. */
    if (!sw_destination_open(&session->destination, options->output, options->format, error) ||
        !sw_signals_open(&session->watch.signals, error))
        return false;
    session->stream_fd = sw_destination_create_stream(&session->destination, &session->stream_path,
                                                      &session->writer, error);
    return session->writer && sw_watch_start(&session->watch, &options->recorder, options->command,
                                             NULL, session->writer, error);
}

static void show_progress(const struct session *session)
{
    const struct sw_recorder_options *options = &session->options.recorder;
    struct sw_recorder_progress progress = sw_recorder_progress(session->watch.recorder);
    fprintf(stderr, CLEAR_LINE "Recording %d: %.1f", options->pid,
            (double)progress.elapsed_ns / 1e9);
    if (options->duration_ns)
        fprintf(stderr, " of %g", (double)options->duration_ns / 1e9);
    fprintf(stderr, " s, %s samples. Ctrl-C ends it.", sw_text_number(progress.samples).text);
}

/* Returns whether the signal ends the recording. Ctrl-C at the terminal is the command's business:
 * it may shut down slowly, or carry on as a REPL does. */
static bool handle_signal(const struct session *session, int signal)
{
    bool to_group = sw_watch_pass_on(&session->watch, signal);
    return sw_signal_ends_recording(signal) && !(signal == SIGINT && to_group);
}

static void wait_for_end(struct session *session)
{
    bool progress = session->options.progress && sw_style_for(STDERR_FILENO).terminal;
    bool shown = false;
    for (bool ended = false; !ended;) {
        /* A job in the background would write over the shell's prompt. */
        shown = progress && tcgetpgrp(STDERR_FILENO) == getpgrp();
        if (shown)
            show_progress(session);
        struct pollfd events[] = {
            {.fd = sw_recorder_done_fd(session->watch.recorder), .events = POLLIN},
            {.fd = session->watch.signals.stop_fd, .events = POLLIN},
            {.fd = session->watch.signals.request_fd, .events = POLLIN},
        };
        poll(events, SW_COUNT(events), progress ? PROGRESS_INTERVAL_MS : -1);
        if (events[1].revents)
            sw_watch_obey_stop(&session->watch);
        int signal = sw_signals_take(&session->watch.signals);
        ended = (signal && handle_signal(session, signal)) || events[0].revents;
    }
    if (shown)
        fputs(CLEAR_LINE, stderr);
}

static void print_summary(const struct session *session, const struct sw_profile *profile,
                          bool written)
{
    struct sw_output output = {.fd = STDERR_FILENO};
    struct sw_style style = sw_style_for(STDERR_FILENO);
    sw_summary_write(profile, &session->options.filter, style, &output);
    if (written) {
        SW_AUTO_FREE char *name = sw_text_printable(session->destination.name);
        sw_output_text(&output, "Wrote ");
        sw_style_write(style, SW_BOLD, name, &output);
        sw_output_text(&output, "\n");
    }
    sw_output_flush(&output);
}

/* As after a mistyped command, which should not cost the user an earlier profile. */
static bool would_replace_with_nothing(const struct session *session,
                                       const struct sw_profile *profile)
{
    const char *path = session->destination.place.path;
    return session->options.recorder.launched && !sw_profile_samples(profile, SW_MODE_WALL) &&
           !*sw_profile_runtime(profile) && path && access(path, F_OK) == 0;
}

/* `error` comes filled in unless the recording is `whole`. */
static bool deliver(const struct session *session, bool whole, const struct sw_error *warning,
                    struct sw_error *error)
{
    const struct sw_destination *destination = &session->destination;
    enum sw_detail detail =
        sw_destination_is_stream(destination) ? SW_DETAIL_TOTALS : destination->format->detail;
    struct sw_profile profile = {0};
    struct sw_error damage;
    lseek(session->stream_fd, 0, SEEK_SET);
    bool read = sw_weave_read(session->stream_fd, detail, &profile, &damage, error);
    if (read && whole && damage.message[0]) {
        *error = damage;
        whole = false;
    }
    /* Without a tick nothing was looked at, so nothing is known of what the program is. */
    if (!read || profile.counters.ticks)
        sw_say_warning(warning);
    bool spared = read && whole && would_replace_with_nothing(session, &profile);
    bool written = read && whole && !spared &&
                   sw_destination_deliver(destination, session->stream_path, &profile,
                                          &session->options.filter, error);
    if (written)
        sw_say_omission(destination);
    print_summary(session, &profile, written);
    sw_profile_free(&profile);
    if (spared) {
        unlink(session->stream_path);
        sw_say("nothing was recorded, so %s is left as it was", destination->name);
    } else if (!written) {
        sw_say("%s\nWhat was recorded is kept in %s; `stackweave convert` and `report` read it.",
               error->message, session->stream_path);
    }
    return written;
}

static int record(struct session *session)
{
    struct sw_error warning = {0}, error;
    if (!start(session, &error)) {
        if (session->stream_fd >= 0)
            unlink(session->stream_path);
        return sw_say_failure(&error);
    }
    wait_for_end(session);
    bool whole = sw_recorder_finish(session->watch.recorder, &warning, &error) &&
                 sw_weave_writer_finish(session->writer, &error);
    if (sw_watch_failed_to_launch(&session->watch, &error)) {
        unlink(session->stream_path);
        sw_say_failure(&error);
        return sw_watch_wait(&session->watch, NULL);
    }
    if (!whole && error.code && session->destination.place.path) {
        errno = error.code;
        sw_destination_fail(&session->destination, &error);
    }
    bool written = deliver(session, whole, &warning, &error);
    int status = sw_watch_wait(
        &session->watch, session->options.recorder.duration_ns ? "the recording is over" : NULL);
    return status == SW_EXIT_SUCCESS && !written ? SW_EXIT_FAILURE : status;
}

static int run(const struct sw_arguments *arguments)
{
    struct session session = {.stream_fd = -1};
    struct sw_error error;
    if (!sw_record_options_read(arguments, &session.options, &error))
        return sw_say_wrong_call("record", &error);
    int status = record(&session);
    sw_weave_writer_free(session.writer);
    sw_auto_close(&session.stream_fd);
    free(session.stream_path);
    sw_destination_close(&session.destination);
    return status;
}

const struct sw_command sw_record_command = {
    .name = "record",
    .operands = "(-p PID | [--] COMMAND...)",
    .purpose = "profile a command or a running process",
    .details = "Samples a command or a running process until it ends or the time is up. Ctrl-C\n"
               "goes to a command, and with -p ends the recording. Without -o, it writes an HTML\n"
               "page with a fresh name.\n\n"
               "  stackweave record -o job.html -- python job.py\n"
               "  stackweave record -o server.weave -d 30 -p 1234\n",
    .groups = SW_GROUP_CAPTURE | SW_GROUP_RECORD | SW_GROUP_OUTPUT | SW_GROUP_VIEW,
    .run = run,
};
