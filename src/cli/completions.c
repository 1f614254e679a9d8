#include "api/formats.h"
#include "cli/help.h"

#include <string.h>

#define EACH_COMMAND(command)                                                                      \
    for (const struct sw_command *const *at = sw_commands, *(command); ((command) = *at); at++)
#define EACH_OPTION(option, command)                                                               \
    for (const struct sw_option_row *(option) = NULL;                                              \
         ((option) = sw_help_next_option(command, option));)

/* For each option whose value is one of a few words. They are empty if a table has them. */
static const char *const choices[SW_OPTION_COUNT] = {
    [SW_OPTION_FORMAT] = "",
    [SW_OPTION_ENGINE] = "",
    [SW_OPTION_DIFF_FORMAT] = "html flamegraph json text",
    [SW_OPTION_MODE] = "cpu wall gil",
    [SW_OPTION_AGENT_MODE] = "cpu wall gil",
    [SW_OPTION_STAGE] = "noopt opt asm",
    [SW_OPTION_SORT] = "self total",
    [SW_OPTION_WEIGHT] = "samples growth peak",
};

static const char *choice_of(const struct sw_option_row *option)
{
    return choices[option - sw_option_rows];
}

static void write_words(struct sw_output *output, const struct sw_command *command,
                        const struct sw_option_row *option)
{
    if (option == &sw_option_rows[SW_OPTION_FORMAT])
        for (size_t i = 0; sw_format_at(i); i++)
            sw_output_format(output, "%s%s", i ? " " : "", sw_format_at(i)->name);
    else if (option == &sw_option_rows[SW_OPTION_ENGINE])
        sw_help_write_engines(command, " ", output);
    else
        sw_output_text(output, choice_of(option));
}

/* Within double quotes, which all three shells read alike. */
static void write_quoted(struct sw_output *output, const char *text, const char *special)
{
    for (; *text; text++)
        sw_output_format(output, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void write_bash_command(struct sw_output *output, const struct sw_command *command)
{
    EACH_OPTION (option, command) {
        if (!choice_of(option))
            continue;
        sw_output_format(output, "    %s/--%s/*", command->name, option->name);
        if (option->letter)
            sw_output_format(output, " | %s/-%c/*", command->name, option->letter);
        sw_output_text(output, ") words=\"");
        write_words(output, command, option);
        sw_output_text(output, "\" ;;\n");
    }
    sw_output_format(output, "    %s/*/-*) words=\"", command->name);
    EACH_OPTION (option, command)
        sw_output_format(output, " --%s", option->name);
    sw_output_text(output, "\" ;;\n");
    if (command->words)
        sw_output_format(output, "    %s/*) %swords=\"%s\" ;;\n", command->name,
                         command->words_follow_file ? "[[ -f $3 ]] && " : "", command->words);
}

void sw_completions_for_bash(struct sw_output *output)
{
    sw_output_text(output, "_stackweave() {\n"
                           "    local words=\"\" previous=$3\n"
                           "    [[ $3 == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
                           "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *\" -- \"* ]] && return\n"
                           "    case ${COMP_WORDS[1]}/$previous/$2 in\n");
    EACH_COMMAND (command)
        write_bash_command(output, command);
    sw_output_text(output, "    esac\n    ((COMP_CWORD == 1)) && words=\"--help --version");
    EACH_COMMAND (command)
        sw_output_format(output, " %s", command->name);
    sw_output_text(output, "\"\n"
                           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
                           "}\n"
                           "complete -o default -F _stackweave stackweave\n");
}

static void write_zsh_option(struct sw_output *output, const struct sw_command *command,
                             const struct sw_option_row *option)
{
    sw_output_text(output, "        \"*\"");
    if (option->letter)
        sw_output_format(output, "{-%c,--%s}\"[", option->letter, option->name);
    else
        sw_output_format(output, "--%s\"[", option->name);
    write_quoted(output, option->help, "\"$`\\[]:");
    sw_output_text(output, "]");
    if (choice_of(option)) {
        sw_output_format(output, ":%s:(", option->value);
        write_words(output, command, option);
        sw_output_text(output, ")");
    } else if (option->value) {
        sw_output_format(output, ":%s:%s", option->value,
                         option->letter == 'p' ? "_pids" : "_files");
    }
    sw_output_text(output, "\" \\\n");
}

static void write_zsh_operands(struct sw_output *output, const struct sw_command *command)
{
    if (command->words)
        sw_output_format(output, "        %s\":word:(%s)\" ;;\n",
                         command->words_follow_file ? "\":file:_files\" " : "", command->words);
    else
        sw_output_format(output, "        \"%s\" ;;\n",
                         command->groups & SW_GROUP_CAPTURE ? "*::command:_normal"
                                                            : "*:file:_files");
}

void sw_completions_for_zsh(struct sw_output *output)
{
    sw_output_text(output, "#compdef stackweave\nlocal -a offered=(\n");
    EACH_COMMAND (command) {
        sw_output_format(output, "    \"%s:", command->name);
        write_quoted(output, command->purpose, "\"$`\\");
        sw_output_text(output, "\"\n");
    }
    sw_output_text(output, ")\n((CURRENT == 2)) && { _describe command offered; return }\n"
                           "shift words\n((CURRENT--))\ncase $words[1] in\n");
    EACH_COMMAND (command) {
        sw_output_format(output, "%s)\n    _arguments -S \\\n", command->name);
        EACH_OPTION (option, command)
            write_zsh_option(output, command, option);
        write_zsh_operands(output, command);
    }
    sw_output_text(output, "esac\n");
}

static void write_fish_option(struct sw_output *output, const struct sw_command *command,
                              const struct sw_option_row *option)
{
    sw_output_format(output, "complete -c stackweave -n \"__fish_seen_subcommand_from %s\" -l %s",
                     command->name, option->name);
    if (option->letter)
        sw_output_format(output, " -s %c", option->letter);
    if (choice_of(option)) {
        sw_output_text(output, " -x -a \"");
        write_words(output, command, option);
        sw_output_text(output, "\"");
    } else if (option->value) {
        sw_output_text(output, " -r");
    }
    sw_output_text(output, " -d \"");
    write_quoted(output, option->help, "\"$\\");
    sw_output_text(output, "\"\n");
}

static void write_fish_words(struct sw_output *output, const struct sw_command *command)
{
    sw_output_format(
        output, "complete -c stackweave -n '__fish_seen_subcommand_from %s%s' -f -a \"%s\"\n",
        command->name, command->words_follow_file ? "; and test -f (commandline -opc)[-1]" : "",
        command->words);
}

void sw_completions_for_fish(struct sw_output *output)
{
    EACH_COMMAND (command) {
        sw_output_format(output, "complete -c stackweave -n __fish_use_subcommand -f -a %s -d \"",
                         command->name);
        write_quoted(output, command->purpose, "\"$\\");
        sw_output_text(output, "\"\n");
        EACH_OPTION (option, command)
            write_fish_option(output, command, option);
        if (command->words)
            write_fish_words(output, command);
    }
}
