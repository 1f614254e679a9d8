/* The tables of commands and options, as --help, as a man page and as completions for shells. */
#pragma once

#include "base/output.h"
#include "cli/commands.h"

#define SW_PURPOSE "a sampling profiler that shows Python and C frames in one stack"

/* The command's next option that is not hidden. Start with NULL, which also marks the end. */
const struct sw_option_row *sw_help_next_option(const struct sw_command *command,
                                                const struct sw_option_row *last);

/* Those that the command can use, with `separator` between them. */
void sw_help_write_engines(const struct sw_command *command, const char *separator,
                           struct sw_output *output);

void sw_help_for_program(struct sw_output *output);
void sw_help_for_command(const struct sw_command *command, struct sw_output *output);

void sw_man_page_write(struct sw_output *output);

void sw_completions_for_bash(struct sw_output *output);
void sw_completions_for_zsh(struct sw_output *output);
void sw_completions_for_fish(struct sw_output *output);
