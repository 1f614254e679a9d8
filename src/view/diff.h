/* A difference between two profiles as text, as JSON, as a flame graph and as a page. */
#pragma once

#include "profile/diff.h"
#include "view/style.h"

struct sw_diff_view {
    const struct sw_diff *diff;
    const char *names[SW_SIDE_COUNT]; /* printable */
    enum sw_mode mode;
    struct sw_style style;
};

void sw_diff_write_text(const struct sw_diff_view *view, struct sw_output *output);
void sw_diff_write_json(const struct sw_diff_view *view, struct sw_output *output);
void sw_diff_write_graph(const struct sw_diff_view *view, struct sw_output *output);
void sw_diff_write_page(const struct sw_diff_view *view, struct sw_output *output);

/* "1,000 samples, 1.00 s". The caller frees it. */
char *sw_diff_describe_side(const struct sw_diff *diff, enum sw_side side);

/* The decimals that seconds are shown with. */
int sw_diff_decimals(const struct sw_diff *diff);

static inline bool sw_diff_has_seconds(const struct sw_diff *diff)
{
    return diff->wholes[SW_SIDE_OLD].seconds && diff->wholes[SW_SIDE_NEW].seconds;
}
