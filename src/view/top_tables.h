/* The two tables of `top`, each sorted and cut to the rows that are left. */
#pragma once

#include "view/top.h"

void sw_top_draw_functions(const struct sw_top_view *view, const struct sw_top_tally *tally,
                           struct sw_screen *screen);
void sw_top_draw_threads(const struct sw_top_view *view, const struct sw_top_tally *tally,
                         struct sw_screen *screen);

/* In the last interval. */
uint64_t sw_top_thread_samples(const struct sw_top_thread *thread);
