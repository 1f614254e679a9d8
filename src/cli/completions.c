#include "api/formats.h"
#include "capture/recorder.h"
#include "cli/help.h"

#include <string.h>

#define EACH_COMMAND(command)                                                                      \
    for (const struct sw_command *const *at = sw_commands, *(command); ((command) = *at); at++)
#define EACH_OPTION(option, command)                                                               \
    for (const struct sw_option_row *(option) = NULL;                                              \
         ((option) = sw_help_next_option(command, option));)

/* Options whose value is one of a few words, by what --help calls it. NULL: a table has them. */
static const struct choice {
    const char *value, *words;
} choices[] = {
    {"FORMAT", NULL},           {"ENGINE", NULL},      {"MODE", "cpu wall gil"},
    {"STAGE", "noopt opt asm"}, {"KEY", "self total"}, {"WEIGHT", "samples growth peak"},
};

static const struct choice *choice_of(const struct sw_option_row *option)
{
    for (size_t i = 0; option->value && i < SW_COUNT(choices); i++)
        if (strcmp(option->value, choices[i].value) == 0)
            return &choices[i];
    return NULL;
}

static void write_words(struct sw_output *output, const struct sw_option_row *option)
{
    if (option == &sw_option_rows[SW_OPTION_FORMAT]) {
        for (size_t i = 0; sw_format_at(i); i++)
            sw_output_format(output, "%s%s", i ? " " : "", sw_format_at(i)->name);
    } else if (option == &sw_option_rows[SW_OPTION_ENGINE]) {
        sw_output_text(output, "auto");
        for (size_t i = 0; sw_engine_name(i); i++)
            sw_output_format(output, " %s", sw_engine_name(i));
    } else {
        sw_output_text(output, choice_of(option)->words);
    }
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
        write_words(output, option);
        sw_output_text(output, "\" ;;\n");
    }
    sw_output_format(output, "    %s/*/-*) words=\"", command->name);
    EACH_OPTION (option, command)
        sw_output_format(output, " --%s", option->name);
    sw_output_text(output, "\" ;;\n");
}

void sw_completions_for_bash(struct sw_output *output)
{
    sw_output_text(output, "_stackweave() {\n"
                           "    local words=\"\"\n"
                           "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *\" -- \"* ]] && return\n"
                           "    case ${COMP_WORDS[1]}/$3/$2 in\n");
    EACH_COMMAND (command)
        write_bash_command(output, command);
    sw_output_text(output, "    esac\n    ((COMP_CWORD == 1)) && words=\"");
    EACH_COMMAND (command)
        sw_output_format(output, " %s", command->name);
    sw_output_text(output, "\"\n"
                           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
                           "}\n"
                           "complete -o default -F _stackweave stackweave\n");
}

static void write_zsh_option(struct sw_output *output, const struct sw_option_row *option)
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
        write_words(output, option);
        sw_output_text(output, ")");
    } else if (option->value) {
        sw_output_format(output, ":%s:%s", option->value,
                         option->letter == 'p' ? "_pids" : "_files");
    }
    sw_output_text(output, "\" \\\n");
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
            write_zsh_option(output, option);
        sw_output_format(output, "        \"%s\" ;;\n",
                         command->groups & SW_GROUP_CAPTURE ? "*::command:_normal"
                                                            : "*:file:_files");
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
        write_words(output, option);
        sw_output_text(output, "\"");
    } else if (option->value) {
        sw_output_text(output, " -r");
    }
    sw_output_text(output, " -d \"");
    write_quoted(output, option->help, "\"$\\");
    sw_output_text(output, "\"\n");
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
    }
}
