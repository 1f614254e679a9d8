/* What we say on standard error, and the statuses that we exit with. */
#pragma once

#include "base/error.h"
#include "view/style.h"

enum sw_exit {
    SW_EXIT_SUCCESS = 0,
    SW_EXIT_FAILURE = 1,
    SW_EXIT_WRONG_CALL = 2,
    SW_EXIT_CANNOT_RUN = 126,
    SW_EXIT_NOT_FOUND = 127,
    SW_EXIT_SIGNAL_BASE = 128,
};

/* One line, after our name. */
void sw_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says nothing if the message is empty. */
void sw_say_warning(const struct sw_error *warning);

/* Each says the error and returns the exit status for it. */
int sw_say_failure(const struct sw_error *error);
int sw_say_wrong_call(const char *command, const struct sw_error *error);

/* Flushes standard output and returns the exit status. A closed pipe is no failure. */
int sw_finish_output(struct sw_output *output);

/* What the reader at `fd` can show. */
struct sw_style sw_style_for(int fd);
