#include "cli/jit_input.h"

#include "capture/naming/jit_source.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "format/jitlog.h"
#include "jitlog/join.h"
#include "jitlog/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_NAMED_PROCESSES = 8
};

static bool read_log(struct sw_input *file, const char *path, struct sw_jit_forest *forest,
                     uint8_t **copy, struct sw_error *error)
{
    struct sw_error warning, cause;
    if (!sw_input_check(file, &cause) || !sw_jitlog_read(file, forest, copy, &warning, &cause))
        return sw_fail(error, "%s: %s", sw_input_name(path), cause.message);
    if (warning.message[0])
        sw_say("warning: %s: %s", sw_input_name(path), warning.message);
    return true;
}

static bool join_log(struct sw_profile *profile, const char *path, struct sw_error *error)
{
    SW_AUTO_FD int fd = sw_input_open(path, error);
    struct sw_input file = {.fd = fd};
    struct sw_jit_forest forest = {0};
    SW_AUTO_FREE uint8_t *log = NULL;
    bool read = fd >= 0 && read_log(&file, path, &forest, &log, error);
    size_t size = forest.size;
    sw_input_close(&file);
    sw_jit_forest_free(&forest);
    return read && sw_jit_join_log(profile, (struct sw_bytes){log, size}, error);
}

/* A fork has a log from its birth, even if all that it does is to run another program. */
static void say_other_logs(const struct sw_profile *profile, enum sw_mode mode, size_t chosen)
{
    const struct sw_jit_log *logs = profile->jit_logs.items;
    SW_AUTO_FREE uint64_t *samples = sw_jit_samples_of_logs(profile, mode);
    char others[16 * MOST_NAMED_PROCESSES] = "";
    size_t count = 0;
    for (size_t i = 0; i < profile->jit_logs.count; i++)
        if (logs[i].pid != logs[chosen].pid && (samples[i] || logs[i].bytes.count) &&
            count++ < MOST_NAMED_PROCESSES)
            snprintf(others + strlen(others), sizeof others - strlen(others), "%s%" PRId32,
                     count > 1 ? ", " : "", logs[i].pid);
    if (count)
        sw_say("this is the JIT log of process %" PRId32 "; --process chooses another: %s%s",
               logs[chosen].pid, others, count > MOST_NAMED_PROCESSES ? " and more" : "");
}

/* A fork that only went on to run PyPy afresh has no bytes of its own. */
static void say_logs_of_same_process(const struct sw_profile *profile, size_t chosen)
{
    const struct sw_jit_log *logs = profile->jit_logs.items;
    size_t count = 1;
    for (size_t i = 0; i < profile->jit_logs.count; i++)
        count += i != chosen && logs[i].pid == logs[chosen].pid && logs[i].bytes.count;
    if (count > 1)
        sw_say("process %" PRId32 " has %zu JIT logs, and this one starts at %.2f s; --from and "
               "--to choose another by its samples",
               logs[chosen].pid, count, (double)logs[chosen].start_ns / 1e9);
}

/* A process that is named by its id gets its own log, even if it has no samples. */
static size_t choose_log(const struct sw_profile *profile, const struct sw_choice *choice)
{
    const char *process = choice->arguments->values[SW_OPTION_PROCESS];
    size_t log = sw_jit_busiest_log(profile, choice->filter.mode);
    pid_t pid;
    if (!process)
        say_other_logs(profile, choice->filter.mode, log);
    else if (sw_options_pid(process, &pid, NULL) && profile->jit_logs.items[log].pid != pid)
        for (size_t i = 0; i < profile->jit_logs.count; i++)
            if (profile->jit_logs.items[i].pid == pid)
                log = i;
    say_logs_of_same_process(profile, log);
    return log;
}

static bool read_profile(struct sw_jit_input *input, struct sw_input *file,
                         struct sw_choice *choice, bool keeps_log, struct sw_error *error)
{
    const char *path = choice->arguments->operands[0], *name = sw_input_name(path);
    const char *log_path = choice->arguments->values[SW_OPTION_LOG];
    struct sw_profile *profile = &input->profile;
    enum sw_detail detail =
        choice->arguments->values[SW_OPTION_JIT_OUTPUT] ? SW_DETAIL_TIMES : SW_DETAIL_TOTALS;
    if (!sw_input_read_opened(file, path, sw_choice_detail(choice, detail), profile, error))
        return false;
    input->has_profile = true;
    if (log_path && profile->jit_logs.count)
        return sw_fail(error, "%s holds a JIT log already; leave --log out", name);
    if (log_path && !join_log(profile, log_path, error))
        return false;
    if (!profile->jit_logs.count)
        return sw_fail(error,
                       "%s holds no JIT log; record PyPy with --jitlog, or name the log that was "
                       "written beside it with --log",
                       name);
    struct sw_error warning;
    sw_options_fit(choice->arguments, profile, &choice->filter, &warning);
    sw_say_warning(&warning);
    if (!sw_choice_narrow(choice, profile, &name, 1, error))
        return false;
    size_t log = input->log_index = choose_log(profile, choice), size;
    if (!sw_jit_forest_of_profile(profile, log, choice->filter.mode, &input->forest, &warning,
                                  error))
        return false;
    sw_say_warning(&warning);
    if (keeps_log)
        input->log = sw_profile_whole_jit_log(profile, log, &size);
    return true;
}

static bool check_for_bare_log(const struct sw_arguments *arguments, struct sw_error *error)
{
    const char *name = sw_input_name(arguments->operands[0]);
    if (arguments->values[SW_OPTION_LOG])
        return sw_fail(
            error, "%s is a JIT log itself; the profile comes first: jit PROFILE --log LOG", name);
    if (!arguments->repeat_count && !sw_options_name_a_mode(arguments))
        return true;
    return sw_fail(
        error, "--%s chooses among samples, and %s is a JIT log, which has none",
        sw_option_name(arguments->repeat_count ? arguments->repeats[0].option : SW_OPTION_MODE),
        name);
}

bool sw_jit_input_read(struct sw_jit_input *input, struct sw_choice *choice, bool keeps_log,
                       struct sw_error *error)
{
    const struct sw_arguments *arguments = choice->arguments;
    const char *path = arguments->operands[0], *log_path = arguments->values[SW_OPTION_LOG];
    SW_AUTO_FD int fd = sw_input_open(path, error);
    if (fd < 0)
        return false;
    struct sw_input file = {.fd = fd};
    bool read =
        sw_jit_sniff(sw_input_look(&file, SW_SNIFF_SIZE))
            ? check_for_bare_log(arguments, error) &&
                  read_log(&file, path, &input->forest, keeps_log ? &input->log : NULL, error)
            : read_profile(input, &file, choice, keeps_log, error);
    sw_input_close(&file);
    /* A recording that was made without source, or with it, stays as it is meant to be. */
    bool is_ours = input->has_profile && input->profile.counters.ticks && !log_path;
    struct sw_error warning = {0};
    if (read && !arguments->values[SW_OPTION_NO_SOURCE] &&
        (!is_ours || arguments->values[SW_OPTION_EMBED_SOURCE]))
        sw_jit_source_from_disk(&input->forest, log_path ? log_path : path, &warning);
    sw_say_warning(&warning);
    return read;
}

void sw_jit_input_free(struct sw_jit_input *input)
{
    sw_jit_forest_free(&input->forest);
    if (input->has_profile)
        sw_profile_free(&input->profile);
    free(input->log);
}
