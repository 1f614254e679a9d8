/* Reports by function (flat) and by caller (tree), as text and as JSON. */
#pragma once

#include "profile/filter.h"
#include "view/style.h"

/* The texts open with the summary, and leave out what is too small to matter. JSON has it all. */
void sw_report_flat(const struct sw_profile *profile, const struct sw_filter *filter,
                    struct sw_style style, struct sw_output *output);
void sw_report_tree(const struct sw_profile *profile, const struct sw_filter *filter,
                    struct sw_style style, struct sw_output *output);

void sw_report_flat_json(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output);
void sw_report_tree_json(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output);
