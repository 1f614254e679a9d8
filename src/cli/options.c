#include "cli/options.h"

#include "api/formats.h"
#include "capture/recorder.h"
#include "profile/amount.h"
#include "profile/await_chains.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct option {
    const char *name;
    char letter;
    unsigned groups;
    const char *value; /* what --help calls it; NULL if it takes none */
    const char *help;  /* NULL hides it */
};

static const struct option options[SW_OPTION_COUNT] = {
    [SW_OPTION_PID] = {"pid", 'p', SW_GROUP_CAPTURE | SW_GROUP_DUMP, "PID",
                       "attach to this running process"},
    [SW_OPTION_SYMBOLS_PID] = {"pid", 'p', SW_GROUP_SYMBOLS, "PID",
                               "list all that this process has loaded"},
    [SW_OPTION_AGENT_PID] = {"pid", 'p', SW_GROUP_AGENT, "PID...", "profile these processes"},
    [SW_OPTION_ALL] = {"all", 0, SW_GROUP_AGENT, NULL, "profile every Python, as they come and go"},
    [SW_OPTION_AGENT_CHILDREN] = {"subprocesses", 's', SW_GROUP_AGENT, NULL,
                                  "with -p, the Pythons that they start too"},
    [SW_OPTION_OTLP] = {"otlp", 0, SW_GROUP_AGENT, "URL", "send OpenTelemetry profiles over HTTP"},
    [SW_OPTION_PYROSCOPE] = {"pyroscope", 0, SW_GROUP_AGENT, "URL", "send to a Pyroscope server"},
    [SW_OPTION_DIR] = {"dir", 0, SW_GROUP_AGENT, "DIR", "write a .weave file for each period"},
    [SW_OPTION_DIR_LIMIT] = {"dir-limit", 0, SW_GROUP_AGENT, "SIZE",
                             "beyond this, delete the oldest (default: 256M)"},
    [SW_OPTION_SPOOL] = {"spool", 0, SW_GROUP_AGENT, "DIR", "where profiles wait for a back end"},
    [SW_OPTION_SPOOL_LIMIT] = {"spool-limit", 0, SW_GROUP_AGENT, "SIZE",
                               "for each back end (default: 256M)"},
    [SW_OPTION_EVERY] = {"every", 0, SW_GROUP_AGENT, "SECONDS",
                         "the length of a period (default: 60)"},
    [SW_OPTION_LABEL] = {"label", 0, SW_GROUP_AGENT, "KEY=VALUE",
                         "label every profile; may be repeated"},
    [SW_OPTION_BUDGET] = {"budget", 0, SW_GROUP_AGENT, "PERCENT",
                          "of one core; the rate falls to fit (default: 1)"},
    [SW_OPTION_AGENT_RATE] = {"rate", 'r', SW_GROUP_AGENT, "HZ", "samples a second (default: 19)"},
    [SW_OPTION_AGENT_MODE] = {"mode", 0, SW_GROUP_AGENT, "MODE",
                              "cpu, wall or gil (default: send cpu, write wall)"},
    [SW_OPTION_ARCHITECTURE] = {"arch", 0, SW_GROUP_SYMBOLS, "NAME",
                                "the slice of a universal Mach-O file, such as arm64"},
    [SW_OPTION_DEMANGLE] = {"demangle", 'C', SW_GROUP_SYMBOLS, NULL,
                            "give names as a profile shows them"},
    [SW_OPTION_QUERY] = {"query", 'q', SW_GROUP_JIT, "QUERY", "only the traces that match"},
    [SW_OPTION_TRACE] = {"trace", 't', SW_GROUP_JIT, "WHICH",
                         "show one trace: an id, or a 0x address"},
    [SW_OPTION_STAGE] = {"stage", 0, SW_GROUP_JIT, "STAGE", "show operations: noopt, opt or asm"},
    [SW_OPTION_CODE] = {"code", 0, SW_GROUP_JIT, NULL, "show asm with its machine code"},
    [SW_OPTION_OP] = {"op", 0, SW_GROUP_JIT, "N", "only this operation of the trace"},
    [SW_OPTION_AT] = {"at", 0, SW_GROUP_JIT, "WHEN",
                      "code as written, after a trace's id, or at the end"},
    [SW_OPTION_TREE] = {"tree", 0, SW_GROUP_JIT, NULL, "show traces with their bridges under them"},
    [SW_OPTION_LOG] = {"log", 0, SW_GROUP_JIT, "LOG", "the JIT log that goes with a vmprof file"},
    [SW_OPTION_JIT_OUTPUT] = {"output", 'o', SW_GROUP_JIT, "FILE", "also write a page (.html)"},
    [SW_OPTION_EMBED_SOURCE] = {"embed-source", 0, SW_GROUP_JIT, "OUT",
                                "write a copy of the log that holds its source"},
    [SW_OPTION_CORE] = {"core", 'c', SW_GROUP_DUMP, "FILE", "read this core file"},
    [SW_OPTION_EXECUTABLE] = {"executable", 0, SW_GROUP_DUMP, "FILE",
                              "the core's program, if it has moved"},
    [SW_OPTION_LIBRARIES] = {"libraries", 0, SW_GROUP_DUMP, "DIRS",
                             "where else its files are, with colons between"},
    [SW_OPTION_LOCALS] = {"locals", 'l', SW_GROUP_DUMP, NULL,
                          "show variables; twice or more, deeper"},
    [SW_OPTION_OUTPUT] = {"output", 'o', SW_GROUP_OUTPUT, "FILE", "where to write"},
    [SW_OPTION_FORMAT] = {"format", 'f', SW_GROUP_OUTPUT, "FORMAT",
                          "what to write (default: by the file's extension)"},
    [SW_OPTION_DIFF_OUTPUT] = {"output", 'o', SW_GROUP_DIFF, "FILE",
                               "also write a page (.html), .svg, .json or .txt"},
    [SW_OPTION_FAIL_ABOVE] = {"fail-above", 0, SW_GROUP_DIFF, "POINTS",
                              "exit with 1 if a share grew by more, beyond noise"},
    [SW_OPTION_DURATION] = {"duration", 'd', SW_GROUP_CAPTURE | SW_GROUP_AGENT, "SECONDS",
                            "stop after this long (default: unlimited)"},
    [SW_OPTION_RATE] = {"rate", 'r', SW_GROUP_CAPTURE, "HZ",
                        "samples a second (default: 1000, or 100 with -p)"},
    [SW_OPTION_SUBPROCESSES] = {"subprocesses", 's', SW_GROUP_CAPTURE, NULL,
                                "follow child processes, and show each apart"},
    [SW_OPTION_PROCESSES] = {"subprocesses", 's', SW_GROUP_CONVERT, NULL,
                             "start each stack with its process"},
    [SW_OPTION_CHILDREN] = {"subprocesses", 's', SW_GROUP_DUMP, NULL, "show child processes too"},
    [SW_OPTION_ASYNC] = {"async", 0, SW_GROUP_VIEW | SW_GROUP_DUMP, NULL,
                         "show where asyncio tasks wait"},
    [SW_OPTION_MEMORY] = {"memory", 0, SW_GROUP_RECORD, NULL,
                          "follow resident memory, and where it grows"},
    [SW_OPTION_JITLOG] = {"jitlog", 0, SW_GROUP_RECORD, NULL,
                          "keep PyPy's JIT log: lines of compiled code"},
    [SW_OPTION_WEIGHT] = {"weight", 0, SW_GROUP_OUTPUT, "WEIGHT",
                          "samples (default), or memory's growth or peak"},
    [SW_OPTION_NO_SOURCE] = {"no-source", 0,
                             SW_GROUP_CAPTURE | SW_GROUP_DUMP | SW_GROUP_CONVERT | SW_GROUP_JIT,
                             NULL, "leave source text out"},
    [SW_OPTION_DELAY] = {"delay", 0, SW_GROUP_TOP, "SECONDS", "between updates (default: 1)"},
    [SW_OPTION_NO_SUBPROCESSES] = {"no-subprocesses", 0, SW_GROUP_CAPTURE, NULL,
                                   "do not follow a launched command's children"},
    [SW_OPTION_ENGINE] = {"engine", 0, SW_GROUP_CAPTURE | SW_GROUP_AGENT, "ENGINE",
                          "how to take samples (default: auto)"},
    [SW_OPTION_NONBLOCKING] = {"nonblocking", 0, SW_GROUP_CAPTURE | SW_GROUP_AGENT | SW_GROUP_DUMP,
                               NULL, "never stop the target, and take no C frames"},
    [SW_OPTION_JSON] = {"json", 'j', SW_GROUP_REPORT | SW_GROUP_DIFF | SW_GROUP_DUMP | SW_GROUP_JIT,
                        NULL, "print JSON"},
    [SW_OPTION_MIN_PERCENT] = {"min-percent", 0, SW_GROUP_ROWS | SW_GROUP_JIT, "P",
                               "fold away rows under this share; 0 shows all"},
    [SW_OPTION_DEPTH] = {"depth", 0, SW_GROUP_ROWS, "N", "show only so many levels of the tree"},
    [SW_OPTION_INDENT] = {"indent", 0, SW_GROUP_ROWS, "N", "spaces for each level of the tree (2)"},
    [SW_OPTION_SORT] = {"sort", 0, SW_GROUP_ROWS, "KEY", "order flat by self (default) or total"},
    [SW_OPTION_MODE] = {"mode", 0, SW_GROUP_VIEW | SW_GROUP_JIT, "MODE",
                        "which samples count: cpu (default), wall or gil"},
    [SW_OPTION_IDLE] = {"idle", 'i', SW_GROUP_VIEW, NULL,
                        "count sleeping threads too (--mode wall)"},
    [SW_OPTION_GIL] = {"gil", 'g', SW_GROUP_VIEW, NULL, "count only the GIL's holder (--mode gil)"},
    [SW_OPTION_NATIVE] = {"native", 'n', SW_GROUP_VIEW | SW_GROUP_DUMP, NULL,
                          "show C frames (default)"},
    [SW_OPTION_NO_NATIVE] = {"no-native", 0, SW_GROUP_VIEW | SW_GROUP_AGENT | SW_GROUP_DUMP, NULL,
                             "show Python frames only"},
    [SW_OPTION_INTERNALS] = {"internals", 0, SW_GROUP_VIEW | SW_GROUP_DUMP, NULL,
                             "show the interpreter's own C frames too"},
    [SW_OPTION_THREADS] = {"threads", 't', SW_GROUP_VIEW, NULL, "show each thread apart"},
    [SW_OPTION_FUNCTION] = {"function", 'F', SW_GROUP_OUTPUT, NULL,
                            "group by function, under its first line"},
    [SW_OPTION_NO_LINE_NUMBERS] = {"nolineno", 0, SW_GROUP_OUTPUT, NULL, "leave line numbers out"},
    [SW_OPTION_FULL_FILENAMES] = {"full-filenames", 0, SW_GROUP_VIEW | SW_GROUP_DUMP | SW_GROUP_JIT,
                                  NULL, "show whole paths"},
    [SW_OPTION_MARK_COMPILED] = {"mark-compiled", 0, SW_GROUP_VIEW, NULL,
                                 "name what a JIT compiled or inlined apart"},
    [SW_OPTION_TOGETHER] = {"together", 0, SW_GROUP_OUTPUT, NULL,
                            "add processes up, with no frame for each"},
    [SW_OPTION_PROCESS] = {"process", 0, SW_GROUP_SELECT, "WHICH",
                           "only this process: an id, or part of its command"},
    [SW_OPTION_THREAD] = {"thread", 0, SW_GROUP_SELECT, "WHICH",
                          "only this thread: an id, a name or a pattern"},
    [SW_OPTION_FROM] = {"from", 0, SW_GROUP_SELECT, "SECONDS", "leave out what came before"},
    [SW_OPTION_TO] = {"to", 0, SW_GROUP_SELECT, "SECONDS", "leave out what came after"},
    [SW_OPTION_FOCUS] = {"focus", 0, SW_GROUP_SELECT, "PATTERN", "only samples with such a frame"},
    [SW_OPTION_IGNORE] = {"ignore", 0, SW_GROUP_SELECT, "PATTERN", "only samples without one"},
    [SW_OPTION_SHOW] = {"show", 0, SW_GROUP_SELECT, "PATTERN",
                        "keep only such frames in each stack"},
    [SW_OPTION_HIDE] = {"hide", 0, SW_GROUP_SELECT, "PATTERN",
                        "drop such frames; their time goes to their callers"},
    [SW_OPTION_FOLD_LIBRARIES] = {"fold-libraries", 0, SW_GROUP_SELECT, NULL,
                                  "show each call into a library as one frame"},
    /* Accepted for the sake of commands that were written for py-spy. */
    [SW_OPTION_CAPTURE] = {"capture", 0, SW_GROUP_CAPTURE, NULL, NULL},
    [SW_OPTION_HIDE_PROGRESS] = {"hideprogress", 0, SW_GROUP_CAPTURE, NULL, NULL},
    [SW_OPTION_TYPE_CHECK] = {"type-check", 0, SW_GROUP_CAPTURE | SW_GROUP_DUMP, NULL, NULL},
    [SW_OPTION_HELP] = {"help", 'h', ~0U, NULL, "print this help"},
};

struct parser {
    char **next;
    unsigned groups;
    struct sw_arguments *arguments;
    struct sw_error *error;
};

/* `attached` is the value that came in the same word, or NULL. */
static bool take(struct parser *parser, const struct option *option, const char *attached)
{
    const char *value = attached;
    if (!option->value && attached)
        return sw_fail(parser->error, "--%s takes no value", option->name);
    if (option->value && !attached && *parser->next && strncmp(*parser->next, "--", 2) != 0)
        value = *parser->next++;
    if (option->value && (!value || !*value))
        return sw_fail(parser->error, "--%s needs a value: --%s %s", option->name, option->name,
                       option->value);
    struct sw_arguments *arguments = parser->arguments;
    arguments->values[option - options] = value ? value : "";
    arguments->counts[option - options]++;
    bool is_agents = option == &options[SW_OPTION_AGENT_PID] || option == &options[SW_OPTION_LABEL];
    if ((option->groups != SW_GROUP_SELECT && !is_agents) || !value)
        return true;
    if (arguments->repeat_count == SW_MOST_REPEATS && is_agents)
        return sw_fail(
            parser->error,
            "--label and --pid can be given at most %d times; more ids can follow one --pid",
            SW_MOST_REPEATS);
    if (arguments->repeat_count == SW_MOST_REPEATS)
        return sw_fail(parser->error, "at most %d filters can be given; join patterns with |",
                       SW_MOST_REPEATS);
    arguments->repeats[arguments->repeat_count].option = option - options;
    arguments->repeats[arguments->repeat_count++].value = value;
    return true;
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct option *option = options; option < options + SW_OPTION_COUNT; option++)
        if ((option->groups & parser->groups) && strncmp(option->name, word, length) == 0 &&
            !option->name[length])
            return take(parser, option, word[length] ? word + length + 1 : NULL);
    return sw_fail(parser->error, "unknown option --%.*s", (int)length, word);
}

static const struct option *find_letter(const struct parser *parser, char letter)
{
    for (const struct option *option = options; option < options + SW_OPTION_COUNT; option++)
        if ((option->groups & parser->groups) && option->letter == letter)
            return option;
    return NULL;
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const struct option *option = find_letter(parser, *letters);
        if (!option)
            return sw_fail(parser->error, "unknown option -%c", *letters);
        if (letters[1] == '=')
            return take(parser, option, letters + 2);
        if (option->value)
            return take(parser, option, letters[1] ? letters + 1 : NULL);
        take(parser, option, NULL);
    }
    return true;
}

bool sw_options_parse(char **words, unsigned groups, struct sw_arguments *arguments,
                      struct sw_error *error)
{
    *arguments = (struct sw_arguments){.operands = words};
    struct parser parser = {words, groups, arguments, error};
    for (bool ended = false; *parser.next;) {
        char *word = *parser.next++;
        if (ended || word[0] != '-' || !word[1]) {
            words[arguments->operand_count++] = word;
            ended |= (groups & SW_GROUP_CAPTURE) != 0;
        } else if (strcmp(word, "--") == 0) {
            ended = true;
        } else if (!(word[1] == '-' ? parse_long(&parser, word + 2)
                                    : parse_letters(&parser, word + 1))) {
            return false;
        }
    }
    words[arguments->operand_count] = NULL;
    return true;
}

const char *sw_option_name(enum sw_option option)
{
    return options[option].name;
}

bool sw_options_exclude(const struct sw_arguments *arguments, enum sw_option first,
                        enum sw_option second, struct sw_error *error)
{
    if (!arguments->values[first] || !arguments->values[second])
        return true;
    return sw_fail(error, "--%s cannot be used with --%s", options[first].name,
                   options[second].name);
}

bool sw_options_number(const char *text, double most, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && *number >= 0 && *number <= most;
}

bool sw_options_pid(const char *text, pid_t *pid, struct sw_error *error)
{
    char *end;
    unsigned long number = strtoul(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)text[0]) || *end || !number || number > INT_MAX)
        return sw_fail(error, "--pid needs a process id, not '%s'", text);
    *pid = (pid_t)number;
    return true;
}

static bool choose_mode(const char *const *values, enum sw_mode *mode, struct sw_error *error)
{
    *mode = values[SW_OPTION_IDLE] ? SW_MODE_WALL : SW_MODE_CPU;
    if (values[SW_OPTION_GIL])
        *mode = SW_MODE_GIL;
    const char *name = values[SW_OPTION_MODE];
    if (!name)
        return true;
    enum sw_mode named;
    if (!sw_mode_find(name, &named, error))
        return false;
    if (*mode != SW_MODE_CPU && *mode != named)
        return sw_fail(error, "--mode %s cannot be used with --%s", name,
                       *mode == SW_MODE_GIL ? "gil" : "idle");
    *mode = named;
    return true;
}

static bool choose_weight(const char *name, enum sw_weighting *weight, struct sw_error *error)
{
    static const char *const names[] = {
        [SW_WEIGHT_SAMPLES] = "samples", [SW_WEIGHT_GROWTH] = "growth", [SW_WEIGHT_PEAK] = "peak"};
    for (*weight = SW_WEIGHT_SAMPLES; *weight < SW_COUNT(names); (*weight)++)
        if (!name || strcasecmp(name, names[*weight]) == 0)
            return true;
    return sw_fail(error, "unknown weight '%s'; the weights are samples, growth and peak", name);
}

bool sw_options_check_weight(const struct sw_filter *filter, const struct sw_format *format,
                             struct sw_error *error)
{
    return filter->weight == SW_WEIGHT_SAMPLES || format->takes_weight ||
           sw_fail(error, "--weight is for pages, flame graphs and folded stacks, and not for %s%s",
                   format->name,
                   format->is_recording ? "; record with --memory, and convert that" : "");
}

bool sw_options_filter(const struct sw_arguments *arguments, struct sw_filter *filter,
                       struct sw_error *error)
{
    const char *const *values = arguments->values;
    *filter = (struct sw_filter){
        .no_native = values[SW_OPTION_NO_NATIVE] != NULL,
        .internals = values[SW_OPTION_INTERNALS] != NULL,
        .full_filenames = values[SW_OPTION_FULL_FILENAMES] != NULL,
        .marks_compiled = values[SW_OPTION_MARK_COMPILED] != NULL,
        .thread_roots = values[SW_OPTION_THREADS] != NULL,
        .process_roots = values[SW_OPTION_SUBPROCESSES] || values[SW_OPTION_PROCESSES],
        .processes_together = values[SW_OPTION_TOGETHER] != NULL,
        .await_chains = values[SW_OPTION_ASYNC] != NULL,
    };
    filter->process_roots &= !filter->processes_together;
    if (values[SW_OPTION_FUNCTION])
        filter->lines = SW_LINES_FIRST;
    if (values[SW_OPTION_NO_LINE_NUMBERS])
        filter->lines = SW_LINES_NONE;
    return sw_options_exclude(arguments, SW_OPTION_PROCESSES, SW_OPTION_TOGETHER, error) &&
           sw_options_exclude(arguments, SW_OPTION_FUNCTION, SW_OPTION_NO_LINE_NUMBERS, error) &&
           sw_options_exclude(arguments, SW_OPTION_NATIVE, SW_OPTION_NO_NATIVE, error) &&
           sw_options_exclude(arguments, SW_OPTION_INTERNALS, SW_OPTION_NO_NATIVE, error) &&
           choose_weight(values[SW_OPTION_WEIGHT], &filter->weight, error) &&
           choose_mode(values, &filter->mode, error);
}

const char *sw_options_any_filter(const struct sw_arguments *arguments)
{
    for (enum sw_option option = 0; option < SW_OPTION_COUNT; option++)
        if (arguments->values[option] && option != SW_OPTION_OUTPUT && option != SW_OPTION_FORMAT &&
            option != SW_OPTION_NO_SOURCE && options[option].groups != SW_GROUP_SELECT)
            return options[option].name;
    return NULL;
}

/* A merged profile may know the states of only some samples. */
static bool lacks_states(const struct sw_profile *profile)
{
    return !sw_profile_knows_states(profile) &&
           sw_profile_samples(profile, SW_MODE_GIL) == sw_profile_samples(profile, SW_MODE_WALL);
}

bool sw_options_name_a_mode(const struct sw_arguments *arguments)
{
    const char *const *values = arguments->values;
    return values[SW_OPTION_MODE] || values[SW_OPTION_IDLE] || values[SW_OPTION_GIL];
}

void sw_options_fit(const struct sw_arguments *arguments, const struct sw_profile *profile,
                    struct sw_filter *filter, struct sw_error *warning)
{
    *warning = (struct sw_error){0};
    bool is_partial = profile->mode != SW_MODE_WALL, is_named = sw_options_name_a_mode(arguments);
    if (is_partial && !is_named)
        filter->mode = profile->mode;
    if (is_named && filter->mode != profile->mode && lacks_states(profile))
        sw_fail(warning, "this file does not say what its threads were doing, so every mode counts "
                         "the same samples");
    else if (is_partial && filter->mode != profile->mode)
        sw_fail(warning,
                "this was recorded with --mode %s, so it lacks samples that --mode %s counts; "
                "record without --mode or --gil to keep them all",
                sw_mode_name(profile->mode), sw_mode_name(filter->mode));
    else if ((arguments->values[SW_OPTION_NATIVE] || filter->internals) &&
             !sw_profile_has_frames(profile, SW_FRAME_NATIVE))
        sw_fail(warning, "this was recorded without C frames, so there are none to show");
    else if (filter->await_chains && !sw_profile_has_await_chains(profile))
        sw_fail(warning,
                "this holds no await chains; they need `record --async`, and tasks that wait");
}

static void list_formats(struct sw_output *output)
{
    sw_output_text(output, "\nFormats:\n");
    const struct sw_format *format;
    for (size_t i = 0; (format = sw_format_at(i)); i++) {
        const char *other = format->extensions[1];
        sw_output_format(output, "  %-13s%s (.%s%s%s)\n", format->name, format->description,
                         format->extensions[0], other ? ", ." : "", other ? other : "");
    }
}

static void list_engines(struct sw_output *output)
{
    sw_output_text(output, "\nEngines: auto");
    for (size_t i = 0; sw_engine_name(i); i++)
        sw_output_format(output, ", %s", sw_engine_name(i));
    sw_output_text(output, "\n");
}

static void list_options(unsigned groups, bool filters, struct sw_output *output)
{
    for (const struct option *option = options; option < options + SW_OPTION_COUNT; option++) {
        if (!(option->groups & groups) || !option->help ||
            (option->groups == SW_GROUP_SELECT) != filters)
            continue;
        char letter[] = {'-', option->letter, ',', 0}, name[32];
        snprintf(name, sizeof name, "--%s %s", option->name, option->value ? option->value : "");
        sw_output_format(output, "  %3s %-20s%s\n", option->letter ? letter : "", name,
                         option->help);
    }
}

void sw_options_help(unsigned groups, struct sw_output *output)
{
    sw_output_text(output, "\nOptions:\n");
    list_options(groups, false, output);
    if (groups & SW_GROUP_SELECT) {
        sw_output_text(
            output, "\nFilters (a pattern is part of a name or file, or a regular expression):\n");
        list_options(groups, true, output);
    }
    if (groups & options[SW_OPTION_ENGINE].groups)
        list_engines(output);
    if (groups & SW_GROUP_OUTPUT)
        list_formats(output);
}
