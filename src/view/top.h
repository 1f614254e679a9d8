/* The pages of `top`, and the keys that choose among them. */
#pragma once

#include "view/screen.h"
#include "view/top_tally.h"

enum sw_top_page {
    SW_TOP_FUNCTIONS,
    SW_TOP_THREADS,
    SW_TOP_FINDINGS,
    SW_TOP_HELP,
};

enum {
    SW_TOP_COLUMN_COUNT = 4,
    SW_TOP_OWN_TIME_COLUMN = 2,
};

struct sw_top_view {
    enum sw_top_page page, page_beneath; /* the second is the last that was a table */
    int sort_column;                     /* from 0 */
    bool by_line, native_rows;
    bool launched; /* quitting interrupts the program */
};

enum sw_top_action {
    SW_TOP_REDRAW,
    SW_TOP_RESET,
    SW_TOP_QUIT,
};

enum sw_top_action sw_top_press(struct sw_top_view *view, char key);

void sw_top_draw(const struct sw_top_view *view, const struct sw_top_tally *tally,
                 struct sw_screen screen);
