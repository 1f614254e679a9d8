/* Draws rows of text from the top of a terminal down, over what was there; or as plain lines. */
#pragma once

#include "view/style.h"

#define SW_REVERSE "\033[7m"

/* Zero `used`. Plain lines are not cut if `columns` is 0. */
struct sw_screen {
    struct sw_output *output;
    struct sw_style style;
    int columns, rows;
    int used;
};

static inline int sw_screen_rows_left(const struct sw_screen *screen)
{
    return screen->rows - screen->used;
}

/* The text must be printable (base/text.h), and `emphasis` may be NULL. Past the last row, it draws
 * nothing. */
void sw_screen_row(struct sw_screen *screen, const char *emphasis, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Empties the rows that are left, and draws one more beneath them. For a terminal only. */
void sw_screen_footer(struct sw_screen *screen, const char *text);
