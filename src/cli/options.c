#include "cli/options.h"

#include "profile/amount.h"
#include "profile/await_chains.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

struct parser {
    char **next;
    unsigned groups;
    struct sw_arguments *arguments;
    struct sw_error *error;
};

/* `attached` is the value that came in the same word, or NULL. */
static bool take(struct parser *parser, const struct sw_option_row *option, const char *attached)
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
    arguments->values[option - sw_option_rows] = value ? value : "";
    arguments->counts[option - sw_option_rows]++;
    bool is_agents = option == &sw_option_rows[SW_OPTION_AGENT_PID] ||
                     option == &sw_option_rows[SW_OPTION_LABEL];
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
    arguments->repeats[arguments->repeat_count].option = option - sw_option_rows;
    arguments->repeats[arguments->repeat_count++].value = value;
    return true;
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct sw_option_row *option = sw_option_rows;
         option < sw_option_rows + SW_OPTION_COUNT; option++)
        if ((option->groups & parser->groups) && strncmp(option->name, word, length) == 0 &&
            !option->name[length])
            return take(parser, option, word[length] ? word + length + 1 : NULL);
    return sw_fail(parser->error, "unknown option --%.*s", (int)length, word);
}

static const struct sw_option_row *find_letter(const struct parser *parser, char letter)
{
    for (const struct sw_option_row *option = sw_option_rows;
         option < sw_option_rows + SW_OPTION_COUNT; option++)
        if ((option->groups & parser->groups) && option->letter == letter)
            return option;
    return NULL;
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const struct sw_option_row *option = find_letter(parser, *letters);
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
    return sw_option_rows[option].name;
}

bool sw_options_exclude(const struct sw_arguments *arguments, enum sw_option first,
                        enum sw_option second, struct sw_error *error)
{
    if (!arguments->values[first] || !arguments->values[second])
        return true;
    return sw_fail(error, "--%s cannot be used with --%s", sw_option_rows[first].name,
                   sw_option_rows[second].name);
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
            option != SW_OPTION_NO_SOURCE && sw_option_rows[option].groups != SW_GROUP_SELECT)
            return sw_option_rows[option].name;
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
