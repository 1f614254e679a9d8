#include "cli/help.h"

#include "api/formats.h"
#include "capture/recorder.h"

#include <stdio.h>

const struct sw_option_row *sw_help_next_option(const struct sw_command *command,
                                                const struct sw_option_row *last)
{
    const struct sw_option_row *option = last ? last + 1 : sw_option_rows;
    for (; option < sw_option_rows + SW_OPTION_COUNT; option++)
        if (option->groups & command->groups && option->help)
            return option;
    return NULL;
}

void sw_help_for_program(struct sw_output *output)
{
    sw_output_text(output, "stackweave is " SW_PURPOSE ".\n\n"
                           "Usage: stackweave COMMAND [OPTIONS]\n\nCommands:\n");
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        sw_output_format(output, "  %-10s%s\n", (*command)->name, (*command)->purpose);
    sw_output_text(output, "\nOptions:\n"
                           "  -h, --help     print this help, or after a command, its own\n"
                           "  -V, --version  print the version\n\n"
                           "To start: stackweave record -- python job.py\n");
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

void sw_help_write_engines(const struct sw_command *command, const char *separator,
                           struct sw_output *output)
{
    bool launches = command->groups & SW_GROUP_CAPTURE;
    sw_output_text(output, "auto");
    for (size_t i = 0; sw_engine_name(i); i++)
        if (launches || !sw_engine_needs_board(sw_engine_name(i)))
            sw_output_format(output, "%s%s", separator, sw_engine_name(i));
}

static void list_engines(const struct sw_command *command, struct sw_output *output)
{
    sw_output_text(output, "\nEngines: ");
    sw_help_write_engines(command, ", ", output);
    sw_output_text(output, "\n");
}

static void list_options(const struct sw_command *command, bool filters, struct sw_output *output)
{
    for (const struct sw_option_row *option = NULL;
         (option = sw_help_next_option(command, option));) {
        if ((option->groups == SW_GROUP_SELECT) != filters)
            continue;
        char letter[] = {'-', option->letter, ',', 0}, name[32];
        snprintf(name, sizeof name, "--%s %s", option->name, option->value ? option->value : "");
        sw_output_format(output, "  %3s %-22s%s\n", option->letter ? letter : "", name,
                         option->help);
    }
}

void sw_help_for_command(const struct sw_command *command, struct sw_output *output)
{
    sw_output_format(output, "Usage: stackweave %s [OPTIONS] %s\n\n%s\nOptions:\n", command->name,
                     command->operands, command->details);
    list_options(command, false, output);
    if (command->groups & SW_GROUP_SELECT) {
        sw_output_text(
            output, "\nFilters (a pattern is part of a name or file, or a regular expression):\n");
        list_options(command, true, output);
    }
    if (command->groups & sw_option_rows[SW_OPTION_ENGINE].groups)
        list_engines(command, output);
    if (command->groups & SW_GROUP_OUTPUT)
        list_formats(output);
}
