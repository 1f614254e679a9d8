#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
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

bool sw_options_whole_number(const char *text, uint64_t most, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *number <= most;
}

bool sw_options_least_percent(const struct sw_arguments *arguments, double *percent,
                              struct sw_error *error)
{
    const char *text = arguments->values[SW_OPTION_MIN_PERCENT];
    if (!text)
        return true;
    char *end;
    *percent = strtod(text, &end);
    return (end > text && !end[*end == '%'] && *percent >= 0 && *percent <= 100) ||
           sw_fail(error, "--min-percent needs a number from 0 to 100, not '%.200s'", text);
}

bool sw_options_pid(const char *text, pid_t *pid, struct sw_error *error)
{
    uint64_t number;
    if (!sw_options_whole_number(text, INT_MAX, &number) || !number)
        return sw_fail(error, "--pid needs a process id, not '%s'", text);
    *pid = (pid_t)number;
    return true;
}
