/* stackweave agent: profiles for as long as it is let, and hands over a profile for each period. */
#include "base/clock.h"
#include "base/text.h"
#include "capture/agent/periods.h"
#include "cli/agent_outlets.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/watch.h"
#include "os/access.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

struct agent {
    struct sw_agent_options options;
    struct sw_watch watch;
    struct sw_outlets outlets;
    uint64_t start_ns;
    /* As of the last period. */
    struct sw_agent_counts counts;
    uint64_t dropped;
    char engine[16];
    struct sw_error warning;
};

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static void say_start(const struct agent *agent)
{
    const struct sw_agent_options *options = &agent->options;
    size_t count = options->pids.count;
    SW_AUTO_FREE char *given =
        sw_format_text("%zu process%s%s", count, plural(count, "es"),
                       options->recorder.children ? " with all descendants" : "");
    sw_say("profiling %s at %u Hz, within %g %% of a core, in periods of %g s",
           count ? given : "every Python", options->recorder.rate_hz, options->agent.budget * 100,
           (double)options->agent.every_ns / 1e9);
    if (!count && !sw_access_is_privileged())
        sw_say("warning: without CAP_SYS_PTRACE, other users' processes are not seen");
}

static void say_counts(struct agent *agent)
{
    const struct sw_agent_counts *counts = &agent->counts;
    double elapsed_ns = (double)(sw_now_ns() - agent->start_ns);
    sw_say("%s samples (%s lost, %s torn) of %s Python%s (%s running, %s refused); %s%s%u Hz; "
           "%.2f %% of a core over %.0f s",
           sw_text_number(counts->samples).text, sw_text_number(counts->lost).text,
           sw_text_number(counts->torn).text, sw_text_number(counts->found).text,
           plural(counts->found, "s"), sw_text_number(counts->processes).text,
           sw_text_number(counts->refused).text, agent->engine, *agent->engine ? " at " : "",
           counts->rate_hz, 100 * (double)sw_clock_read(CLOCK_PROCESS_CPUTIME_ID) / elapsed_ns,
           elapsed_ns / 1e9);
    sw_outlets_say_counts(&agent->outlets);
}

/* A log that runs for weeks hears of each change once. */
static void say_news(struct agent *agent, const struct sw_finished_period *period)
{
    const struct sw_agent_counts *now = &period->counts, *then = &agent->counts;
    double percent = agent->options.agent.budget * 100;
    if (period->warning.message[0] &&
        strcmp(period->warning.message, agent->warning.message) != 0) {
        agent->warning = period->warning;
        sw_say_warning(&agent->warning);
    }
    if (now->rate_hz < then->rate_hz)
        sw_say("sampling at %u Hz, to stay within %g %% of a core; --budget allows more",
               now->rate_hz, percent);
    else if (now->rate_hz > then->rate_hz && now->rate_hz == agent->options.recorder.rate_hz)
        sw_say("sampling at %u Hz again", now->rate_hz);
    if (now->rested_ns > then->rested_ns)
        sw_say("took no samples for %.1f s, to stay within %g %% of a core",
               (double)(now->rested_ns - then->rested_ns) / 1e9, percent);
    if (period->dropped > agent->dropped)
        sw_say("warning: the disk is too slow; periods dropped so far: %s",
               sw_text_number(period->dropped).text);
}

/* One at a time, so that a slow disk cannot keep a signal waiting for ever. */
static bool deliver_period(struct agent *agent)
{
    struct sw_finished_period period;
    if (!sw_periods_take(agent->options.agent.periods, &period))
        return false;
    say_news(agent, &period);
    agent->counts = period.counts;
    agent->dropped = period.dropped;
    snprintf(agent->engine, sizeof agent->engine, "%s",
             sw_strings_get(&period.profile.strings, period.profile.engine));
    sw_outlets_deliver(&agent->outlets, &period.profile);
    sw_profile_free(&period.profile);
    malloc_trim(0);
    return true;
}

static void serve(struct agent *agent)
{
    struct sw_watch *watch = &agent->watch;
    for (bool ended = false; !ended;) {
        struct pollfd events[] = {
            {.fd = sw_recorder_done_fd(watch->recorder), .events = POLLIN},
            {.fd = sw_periods_fd(agent->options.agent.periods), .events = POLLIN},
            {.fd = watch->signals.stop_fd, .events = POLLIN},
            {.fd = watch->signals.request_fd, .events = POLLIN},
        };
        poll(events, SW_COUNT(events), -1);
        if (events[1].revents)
            deliver_period(agent);
        if (events[2].revents)
            sw_watch_obey_stop(watch);
        int signal = sw_signals_take(&watch->signals);
        if (signal == SIGUSR1)
            say_counts(agent);
        if (signal == SIGUSR2)
            sw_recorder_renew(watch->recorder);
        ended = sw_signal_ends_recording(signal) || events[0].revents;
    }
}

static bool record(struct agent *agent, struct sw_error *error)
{
    struct sw_agent_options *options = &agent->options;
    options->agent.periods = sw_periods_open(error);
    if (!options->agent.periods ||
        !sw_watch_start(&agent->watch, &options->recorder, NULL, NULL, NULL, error))
        return false;
    agent->counts.rate_hz = options->recorder.rate_hz;
    say_start(agent);
    serve(agent);
    struct sw_error warning;
    bool finished = sw_recorder_finish(agent->watch.recorder, &warning, error);
    sw_say_warning(&warning);
    while (deliver_period(agent))
        ;
    return finished;
}

static int run_agent(struct agent *agent)
{
    struct sw_error error;
    if (!sw_signals_open(&agent->watch.signals, &error))
        return sw_say_failure(&error);
    bool opened = sw_outlets_open(&agent->outlets, &agent->options, &error);
    bool recorded = opened && record(agent, &error);
    sw_outlets_stop(&agent->outlets);
    if (recorded)
        say_counts(agent);
    bool is_failing = agent->outlets.is_failing;
    sw_outlets_close(&agent->outlets);
    sw_periods_close(agent->options.agent.periods);
    if (!opened && error.code == EINVAL)
        return sw_say_wrong_call("agent", &error);
    if (!recorded)
        return sw_say_failure(&error);
    return is_failing ? SW_EXIT_FAILURE : SW_EXIT_SUCCESS;
}

static int run(const struct sw_arguments *arguments)
{
    struct agent agent = {.start_ns = sw_now_ns()};
    struct sw_error error;
    /* Distributions set it for everyone, and a request tells its server what runs here. */
    unsetenv("DEBUGINFOD_URLS");
    int status = sw_agent_options_read(arguments, &agent.options, &error)
                     ? run_agent(&agent)
                     : sw_say_wrong_call("agent", &error);
    sw_agent_options_free(&agent.options);
    return status;
}

const struct sw_command sw_agent_command = {
    .name = "agent",
    .operands = "(-p PID... | --all) [--otlp URL] [--pyroscope URL] [--dir DIR]",
    .purpose = "profile all the time, for a back end or a folder",
    .details =
        "Samples Python processes at a low rate until it is ended, or those given have\n"
        "ended, and hands over a labelled profile for each period. No argument, variable\n"
        "or source text is in one. SIGUSR1 prints counts, and SIGUSR2 ends a period early.\n\n"
        "  stackweave agent --all --otlp http://localhost:4318 --label env=prod\n"
        "  stackweave agent -s -p 1234 --dir profiles\n"
        "  stackweave convert profiles/*.weave -o today.svg\n",
    .groups = SW_GROUP_AGENT,
    .run = run,
};
