/* The commands. Each has a file of its own, and a row in main.c. */
#pragma once

#include "cli/options.h"

struct sw_command {
    const char *name, *operands;
    const char *words; /* that an operand may be, for completion; or NULL */
    bool words_follow_file;
    const char *purpose; /* one line */
    const char *details; /* for its own --help */
    unsigned groups;
    int (*run)(const struct sw_arguments *arguments); /* returns the exit status */
};

extern const struct sw_command sw_record_command, sw_top_command, sw_dump_command,
    sw_report_command, sw_convert_command, sw_diff_command, sw_jit_command, sw_symbols_command,
    sw_agent_command, sw_generate_command;

extern const struct sw_command *const sw_commands[]; /* ends with NULL */
