#include "api/formats.h"
#include "cli/help.h"

#include <string.h>

/* A line that starts with a space keeps its place, as in --help. */
static void write_text(struct sw_output *output, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && strchr(".'", *at))
            sw_output_text(output, "\\&");
        static const char special[] = "\\-'`";
        static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga"};
        const char *found = strchr(special, *at);
        if (found)
            sw_output_text(output, escapes[found - special]);
        else if (starts_line && *at == '\n')
            sw_output_text(output, ".PP\n");
        else
            sw_output_format(output, "%c", *at);
    }
}

static void write_option(struct sw_output *output, const struct sw_option_row *option)
{
    sw_output_text(output, ".TP\n");
    if (option->letter)
        sw_output_format(output, "\\fB\\-%c\\fR, ", option->letter);
    sw_output_text(output, "\\fB\\-\\-");
    write_text(output, option->name);
    sw_output_format(output, "\\fR \\fI%s\\fR\n", option->value ? option->value : "");
    write_text(output, option->help);
    sw_output_text(output, "\n");
}

static void write_command(struct sw_output *output, const struct sw_command *command)
{
    sw_output_format(output, ".SS \"stackweave %s [OPTIONS] ", command->name);
    write_text(output, command->operands);
    sw_output_text(output, "\"\n");
    write_text(output, command->details);
    if (command->groups & SW_GROUP_SELECT)
        sw_output_text(output, ".PP\nIt also takes the options under FILTERS.\n");
    for (const struct sw_option_row *option = NULL;
         (option = sw_help_next_option(command, option));)
        if (option->groups != SW_GROUP_SELECT)
            write_option(output, option);
}

void sw_man_page_write(struct sw_output *output)
{
    sw_output_text(output, ".TH STACKWEAVE 1 \"\" \"stackweave " SW_VERSION "\"\n"
                           ".SH NAME\nstackweave \\- " SW_PURPOSE "\n"
                           ".SH SYNOPSIS\n\\fBstackweave\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
                           ".SH COMMANDS\n");
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        write_command(output, *command);
    sw_output_text(output, ".SH FILTERS\n"
                           "A pattern is part of a name or file, or a regular expression.\n");
    for (size_t i = 0; i < SW_OPTION_COUNT; i++)
        if (sw_option_rows[i].groups == SW_GROUP_SELECT)
            write_option(output, &sw_option_rows[i]);
    sw_output_text(output, ".SH FORMATS\n");
    const struct sw_format *format;
    for (size_t i = 0; (format = sw_format_at(i)); i++) {
        sw_output_format(output, ".TP\n\\fB%s\\fR (.%s)\n", format->name, format->extensions[0]);
        write_text(output, format->description);
        sw_output_text(output, "\n");
    }
    sw_output_text(output,
                   ".SH EXIT STATUS\n"
                   "That of a launched command, or 128 plus its signal; 126 if it could not\n"
                   "be run, and 127 if it was not found. Otherwise 0 for success, 1 for a\n"
                   "failure or a regression that diff was to fail on, and 2 for a wrong call.\n");
}
