#include "cli/agent_options.h"

#include "cli/record_options.h"
#include "cli/view_options.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_RATE_HZ = 19,
    DEFAULT_FOLDER_BYTES = 256 << 20,
    LEAST_LIMIT_BYTES = 16 << 10,
};

/* Commas and white space part them, as in what `pgrep` and `pidof` print. */
static bool add_pids(const char *text, sw_pids *pids, struct sw_error *error)
{
    SW_AUTO_FREE char *copy = sw_copy_text(text);
    size_t before = pids->count;
    pid_t pid;
    for (char *rest = copy, *word; (word = strsep(&rest, ", \t\n"));) {
        if (*word && !sw_options_pid(word, &pid, error))
            return false;
        if (*word)
            SW_VECTOR_PUSH(pids, pid);
    }
    return pids->count > before || sw_options_pid(text, &pid, error);
}

static bool read_targets(const struct sw_arguments *arguments, struct sw_agent_options *options,
                         struct sw_error *error)
{
    const char *const *values = arguments->values;
    if (!values[SW_OPTION_AGENT_PID] && arguments->operand_count)
        return sw_fail(error, "agent starts no command, and takes ids only after -p, so not '%s'",
                       arguments->operands[0]);
    if (!values[SW_OPTION_AGENT_PID] && !values[SW_OPTION_ALL])
        return sw_fail(error, "say what to profile: `-p PID...`, or `--all` for every Python");
    for (size_t i = 0; i < arguments->repeat_count; i++)
        if (arguments->repeats[i].option == SW_OPTION_AGENT_PID &&
            !add_pids(arguments->repeats[i].value, &options->pids, error))
            return false;
    for (char **operand = arguments->operands; *operand; operand++)
        if (!add_pids(*operand, &options->pids, error))
            return false;
    options->agent.pids = options->pids.items;
    options->agent.pid_count = options->pids.count;
    options->recorder.pid = options->pids.count ? options->pids.items[0] : 0;
    options->recorder.children = options->pids.count && values[SW_OPTION_AGENT_CHILDREN];
    return sw_options_exclude(arguments, SW_OPTION_ALL, SW_OPTION_AGENT_PID, error);
}

/* Each of these leaves the default if the option was not given. */
static bool read_range(const struct sw_arguments *arguments, enum sw_option option,
                       const char *what, double least, double most, double *number,
                       struct sw_error *error)
{
    const char *text = arguments->values[option];
    return !text || (sw_options_number(text, most, number) && *number >= least) ||
           sw_fail(error, "--%s needs %s from %g to %g, not '%s'", sw_option_name(option), what,
                   least, most, text);
}

static bool read_size(const struct sw_arguments *arguments, enum sw_option option, uint64_t *bytes,
                      struct sw_error *error)
{
    static const char units[] = "KMGT";
    const char *text = arguments->values[option];
    if (!text)
        return true;
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    rest += toupper((unsigned char)*rest) == 'B';
    if (*rest || !(size >= LEAST_LIMIT_BYTES && size < 0x1p60))
        return sw_fail(error, "--%s needs a size of 16K or more, such as 500M or 2G, not '%s'",
                       sw_option_name(option), text);
    *bytes = (uint64_t)size;
    return true;
}

static bool read_destinations(const struct sw_arguments *arguments,
                              struct sw_agent_options *options, struct sw_error *error)
{
    const char *const *values = arguments->values;
    options->folder = values[SW_OPTION_DIR];
    options->exporter = (struct sw_exporter_options){
        .otlp_url = values[SW_OPTION_OTLP],
        .pyroscope_url = values[SW_OPTION_PYROSCOPE],
        .has_other_destination = options->folder != NULL,
        .spool = values[SW_OPTION_SPOOL],
    };
    if (!options->folder && !sw_exporter_is_wanted(&options->exporter))
        return sw_fail(error, "say where profiles go: --dir DIR, --otlp URL or --pyroscope URL");
    if (!options->folder && values[SW_OPTION_DIR_LIMIT])
        return sw_fail(error, "--dir-limit is for --dir; a back end's is --spool-limit");
    for (size_t i = 0; i < arguments->repeat_count; i++)
        if (arguments->repeats[i].option == SW_OPTION_LABEL &&
            !sw_attributes_set_label(&options->labels, arguments->repeats[i].value, error))
            return false;
    return read_size(arguments, SW_OPTION_DIR_LIMIT, &options->folder_bytes, error) &&
           read_size(arguments, SW_OPTION_SPOOL_LIMIT, &options->exporter.spool_bytes, error);
}

static bool read_sampling(const struct sw_arguments *arguments, struct sw_agent_options *options,
                          struct sw_error *error)
{
    struct sw_recorder_options *recorder = &options->recorder;
    double every_s = 60, percent = 1;
    if (!sw_record_options_sampling(arguments, SW_OPTION_AGENT_RATE, recorder, error) ||
        !read_range(arguments, SW_OPTION_EVERY, "seconds", 0.1, 86400, &every_s, error) ||
        !read_range(arguments, SW_OPTION_BUDGET, "a percentage", 0.3, 100, &percent, error) ||
        !sw_options_filter(arguments, &options->filter, error))
        return false;
    options->agent.every_ns = (uint64_t)llround(every_s * 1e9);
    options->agent.budget = percent / 100;
    recorder->native = !options->filter.no_native;
    /* Only a file can be looked at in another mode later. */
    bool keeps_all = options->folder && !sw_options_name_a_mode(arguments);
    recorder->mode = keeps_all ? SW_MODE_WALL : options->filter.mode;
    return !sw_engine_needs_board(recorder->engine) ||
           sw_fail(error, "the signal engine has to be loaded into a program as it starts, so "
                          "the agent cannot use it");
}

bool sw_agent_options_read(const struct sw_arguments *arguments, struct sw_agent_options *options,
                           struct sw_error *error)
{
    *options = (struct sw_agent_options){
        .recorder = {.rate_hz = DEFAULT_RATE_HZ, .agent = &options->agent},
        .folder_bytes = DEFAULT_FOLDER_BYTES,
    };
    return read_targets(arguments, options, error) &&
           read_destinations(arguments, options, error) && read_sampling(arguments, options, error);
}

void sw_agent_options_free(struct sw_agent_options *options)
{
    SW_VECTOR_FREE(&options->pids);
    sw_attributes_free(&options->labels);
}
