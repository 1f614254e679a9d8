/* The terminal at standard output, as a whole screen that takes single keys.
 *
 * There is one, and a crash must be able to put it back, so its state is global. */
#pragma once

#include "base/error.h"

/* After sw_signals_open, and before any thread starts or any binary is mapped. */
bool sw_terminal_open(struct sw_error *error);

/* Takes the screen, unless we are a job in the background. Returns whether we have it. */
bool sw_terminal_enter(void);
void sw_terminal_leave(void);

/* Readable when the screen must be drawn again: it was resized, or we were continued. */
int sw_terminal_change_fd(void);
void sw_terminal_take_changes(void);

/* Readable when a key was pressed; -1 while we do not have the screen, or have no keyboard. */
int sw_terminal_key_fd(void);

enum {
    SW_KEY_ESCAPE = 27
};

/* Fills in the keys that are single bytes, and returns how many. */
int sw_terminal_read_keys(char *keys, int most);

void sw_terminal_size(int *columns, int *rows);
