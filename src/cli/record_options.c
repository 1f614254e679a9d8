#include "cli/record_options.h"

#include "cli/view_options.h"

#include <stdio.h>
#include <string.h>

enum {
    LAUNCHED_RATE_HZ = 1000,
    ATTACHED_RATE_HZ = 100,
    LONGEST_DURATION_S = 1000000000,
};

static bool read_target(const struct sw_arguments *arguments, struct sw_recorder_options *recorder,
                        struct sw_error *error)
{
    const char *pid = arguments->values[SW_OPTION_PID];
    if (pid && arguments->operand_count)
        return sw_fail(error, "--pid cannot be used with a command ('%s')", arguments->operands[0]);
    if (!pid && !arguments->operand_count)
        return sw_fail(error, "say what to record: `-- python job.py`, or `-p PID`");
    recorder->launched = !pid;
    recorder->rate_hz = pid ? ATTACHED_RATE_HZ : LAUNCHED_RATE_HZ;
    recorder->children = arguments->values[SW_OPTION_SUBPROCESSES] ||
                         (!pid && !arguments->values[SW_OPTION_NO_SUBPROCESSES]);
    return (!pid || sw_options_pid(pid, &recorder->pid, error)) &&
           sw_options_exclude(arguments, SW_OPTION_SUBPROCESSES, SW_OPTION_NO_SUBPROCESSES, error);
}

static bool read_rate(const char *text, struct sw_recorder_options *recorder,
                      struct sw_error *error)
{
    uint64_t rate_hz = recorder->rate_hz;
    if (text && (!sw_options_whole_number(text, SW_HIGHEST_RATE_HZ, &rate_hz) || !rate_hz))
        return sw_fail(error, "--rate needs a whole number from 1 to %d, not '%s'",
                       SW_HIGHEST_RATE_HZ, text);
    recorder->rate_hz = rate_hz;
    return true;
}

static bool read_duration(const char *text, struct sw_recorder_options *recorder,
                          struct sw_error *error)
{
    if (!text || strcasecmp(text, "unlimited") == 0)
        return true;
    double seconds;
    if (!sw_options_number(text, LONGEST_DURATION_S, &seconds) || !seconds)
        return sw_fail(
            error, "--duration needs a positive number of seconds or 'unlimited', not '%s'", text);
    recorder->duration_ns = SW_MAX((uint64_t)(seconds * 1e9), 1);
    return true;
}

static bool find_engine(const char *name, const char **engine, struct sw_error *error)
{
    char known[128] = "auto";
    for (size_t i = 0; (*engine = sw_engine_name(i)); i++) {
        if (strcasecmp(name, *engine) == 0)
            return true;
        snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", *engine);
    }
    return strcasecmp(name, "auto") == 0 ||
           sw_fail(error, "this version has no engine '%s'; the engines are %s", name, known);
}

static bool read_engine(const char *const *values, struct sw_recorder_options *recorder,
                        struct sw_error *error)
{
    if (values[SW_OPTION_ENGINE] &&
        !find_engine(values[SW_OPTION_ENGINE], &recorder->engine, error))
        return false;
    if (values[SW_OPTION_NONBLOCKING] && !recorder->engine)
        recorder->engine = "peek";
    bool peek = recorder->engine && strcmp(recorder->engine, "peek") == 0;
    if (values[SW_OPTION_NONBLOCKING] && !peek)
        return sw_fail(error, "--nonblocking cannot be used with --engine %s", recorder->engine);
    if (values[SW_OPTION_NATIVE] && peek)
        return sw_fail(error, "--native cannot be used with %s, which takes no C frames",
                       values[SW_OPTION_NONBLOCKING] ? "--nonblocking" : "--engine peek");
    return true;
}

bool sw_record_options_sampling(const struct sw_arguments *arguments, enum sw_option rate,
                                struct sw_recorder_options *recorder, struct sw_error *error)
{
    return read_rate(arguments->values[rate], recorder, error) &&
           read_duration(arguments->values[SW_OPTION_DURATION], recorder, error) &&
           read_engine(arguments->values, recorder, error);
}

bool sw_record_options_read(const struct sw_arguments *arguments, struct sw_record_options *options,
                            struct sw_error *error)
{
    const char *const *values = arguments->values;
    *options = (struct sw_record_options){
        .output = values[SW_OPTION_OUTPUT],
        .command = arguments->operands,
        .progress = values[SW_OPTION_PID] && !values[SW_OPTION_HIDE_PROGRESS],
    };
    struct sw_recorder_options *recorder = &options->recorder;
    if (!read_target(arguments, recorder, error) ||
        !sw_record_options_sampling(arguments, SW_OPTION_RATE, recorder, error) ||
        !sw_options_filter(arguments, &options->filter, error))
        return false;
    bool mode_given = values[SW_OPTION_MODE] || values[SW_OPTION_GIL];
    recorder->mode = mode_given ? options->filter.mode : SW_MODE_WALL;
    recorder->native = !options->filter.no_native;
    recorder->internals = options->filter.internals;
    recorder->tasks = values[SW_OPTION_ASYNC] != NULL;
    recorder->memory = values[SW_OPTION_MEMORY] || options->filter.weight != SW_WEIGHT_SAMPLES;
    recorder->jitlog = values[SW_OPTION_JITLOG] != NULL;
    recorder->source = !values[SW_OPTION_NO_SOURCE];
    options->format = sw_format_choose(values[SW_OPTION_FORMAT], options->output, error);
    return options->format && sw_options_check_weight(&options->filter, options->format, error);
}
