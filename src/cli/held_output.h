/* Keeps what a launched command prints while `top` has the screen, to show it afterwards.
 *
 * It goes to a nameless file. A pipe would stall the command while we are stopped, and kill it if
 * we were killed. Each function does nothing if `held` is NULL. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct sw_held_output {
    int fd;
    off_t start;   /* of what has been neither shown nor dropped */
    off_t dropped; /* bytes that nobody has been told of */
};

bool sw_held_output_open(struct sw_held_output *held, struct sw_error *error);

/* In the command's process: those of its streams that are a terminal get the file, or no input. */
void sw_held_output_redirect(const struct sw_held_output *held);

/* Drops all but the last 16 MiB. */
void sw_held_output_trim(struct sw_held_output *held);

/* Writes what has come since the last call to standard output. */
void sw_held_output_relay(struct sw_held_output *held);
