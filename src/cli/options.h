/* The command line: one table of options, which drives parsing, --help, the man page and
 * completion. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum sw_option {
    SW_OPTION_PID,
    SW_OPTION_SYMBOLS_PID,
    SW_OPTION_AGENT_PID,
    SW_OPTION_ALL,
    SW_OPTION_AGENT_CHILDREN,
    SW_OPTION_OTLP,
    SW_OPTION_PYROSCOPE,
    SW_OPTION_DIR,
    SW_OPTION_DIR_LIMIT,
    SW_OPTION_SPOOL,
    SW_OPTION_SPOOL_LIMIT,
    SW_OPTION_EVERY,
    SW_OPTION_LABEL,
    SW_OPTION_BUDGET,
    SW_OPTION_AGENT_RATE,
    SW_OPTION_AGENT_MODE,
    SW_OPTION_ARCHITECTURE,
    SW_OPTION_DEMANGLE,
    SW_OPTION_QUERY,
    SW_OPTION_TRACE,
    SW_OPTION_STAGE,
    SW_OPTION_CODE,
    SW_OPTION_OP,
    SW_OPTION_AT,
    SW_OPTION_TREE,
    SW_OPTION_LOG,
    SW_OPTION_JIT_OUTPUT,
    SW_OPTION_EMBED_SOURCE,
    SW_OPTION_CORE,
    SW_OPTION_EXECUTABLE,
    SW_OPTION_LIBRARIES,
    SW_OPTION_LOCALS,
    SW_OPTION_OUTPUT,
    SW_OPTION_FORMAT,
    SW_OPTION_DIFF_OUTPUT,
    SW_OPTION_DIFF_FORMAT,
    SW_OPTION_FAIL_ABOVE,
    SW_OPTION_DURATION,
    SW_OPTION_RATE,
    SW_OPTION_SUBPROCESSES,
    SW_OPTION_PROCESSES,
    SW_OPTION_CHILDREN,
    SW_OPTION_NO_SUBPROCESSES,
    SW_OPTION_ASYNC,
    SW_OPTION_MEMORY,
    SW_OPTION_JITLOG,
    SW_OPTION_WEIGHT,
    SW_OPTION_NO_SOURCE,
    SW_OPTION_DELAY,
    SW_OPTION_ENGINE,
    SW_OPTION_NONBLOCKING,
    SW_OPTION_JSON,
    SW_OPTION_MIN_PERCENT,
    SW_OPTION_DEPTH,
    SW_OPTION_INDENT,
    SW_OPTION_SORT,
    SW_OPTION_MODE,
    SW_OPTION_IDLE,
    SW_OPTION_GIL,
    SW_OPTION_NATIVE,
    SW_OPTION_NO_NATIVE,
    SW_OPTION_INTERNALS,
    SW_OPTION_THREADS,
    SW_OPTION_FUNCTION,
    SW_OPTION_NO_LINE_NUMBERS,
    SW_OPTION_FULL_FILENAMES,
    SW_OPTION_MARK_COMPILED,
    SW_OPTION_TOGETHER,
    SW_OPTION_PROCESS,
    SW_OPTION_THREAD,
    SW_OPTION_FROM,
    SW_OPTION_TO,
    SW_OPTION_FOCUS,
    SW_OPTION_IGNORE,
    SW_OPTION_SHOW,
    SW_OPTION_HIDE,
    SW_OPTION_FOLD_LIBRARIES,
    SW_OPTION_CAPTURE,
    SW_OPTION_HIDE_PROGRESS,
    SW_OPTION_TYPE_CHECK,
    SW_OPTION_HELP,
    SW_OPTION_COUNT,
};

/* A command takes the options of the groups that it names. */
enum sw_option_group {
    /* Shared between commands. */
    SW_GROUP_CAPTURE = 1 << 0, /* what to sample, and how */
    SW_GROUP_OUTPUT = 1 << 1,  /* writing a profile in some format */
    SW_GROUP_VIEW = 1 << 2,    /* which samples count, and which frames show */
    SW_GROUP_SELECT = 1 << 3,  /* narrowing a profile that has been read */
    /* Each command's own. */
    SW_GROUP_RECORD = 1 << 4,
    SW_GROUP_TOP = 1 << 5,
    SW_GROUP_DUMP = 1 << 6,
    SW_GROUP_REPORT = 1 << 7,
    SW_GROUP_CONVERT = 1 << 8,
    SW_GROUP_DIFF = 1 << 9,
    SW_GROUP_JIT = 1 << 10,
    SW_GROUP_SYMBOLS = 1 << 11,
    SW_GROUP_AGENT = 1 << 12,
    SW_GROUP_GENERATE = 1 << 13,
};

struct sw_option_row {
    const char *name;
    char letter;
    unsigned groups;
    const char *value; /* what --help calls it; NULL if it takes none */
    const char *help;  /* NULL hides it */
};

extern const struct sw_option_row sw_option_rows[SW_OPTION_COUNT];

enum {
    SW_MOST_REPEATS = 256
};

struct sw_arguments {
    const char *values[SW_OPTION_COUNT]; /* NULL if not given; "" for one that takes no value */
    unsigned counts[SW_OPTION_COUNT];    /* how often each was given */
    char **operands;                     /* ends with NULL */
    size_t operand_count;
    /* Every value of the options that may be repeated, of which `values` has only the last. */
    struct {
        enum sw_option option;
        const char *value;
    } repeats[SW_MOST_REPEATS];
    size_t repeat_count;
};

/* `words` ends with NULL; the operands are moved to its front. With SW_GROUP_CAPTURE the first
 * operand ends our options, since the rest belongs to the command that it names. */
bool sw_options_parse(char **words, unsigned groups, struct sw_arguments *arguments,
                      struct sw_error *error);

/* Without its dashes. */
const char *sw_option_name(enum sw_option option);

/* Fails if both were given. */
bool sw_options_exclude(const struct sw_arguments *arguments, enum sw_option first,
                        enum sw_option second, struct sw_error *error);

/* Whether all of the text is a number from 0 to `most`. */
bool sw_options_number(const char *text, double most, double *number);

/* The same for a whole number, in hexadecimal after 0x. */
bool sw_options_whole_number(const char *text, uint64_t most, uint64_t *number);

/* Leaves `percent` as it is if --min-percent was not given. */
bool sw_options_least_percent(const struct sw_arguments *arguments, double *percent,
                              struct sw_error *error);

bool sw_options_pid(const char *text, pid_t *pid, struct sw_error *error);
