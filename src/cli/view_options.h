/* From the options that say which samples count and how stacks are shown, to a filter. */
#pragma once

#include "cli/options.h"
#include "format/format.h"

bool sw_options_filter(const struct sw_arguments *arguments, struct sw_filter *filter,
                       struct sw_error *error);

/* Fails if the format cannot show the filter's weight. */
bool sw_options_check_weight(const struct sw_filter *filter, const struct sw_format *format,
                             struct sw_error *error);

/* For `convert`: the name of an option that was given and that shapes a view, or NULL. */
const char *sw_options_any_filter(const struct sw_arguments *arguments);

bool sw_options_name_a_mode(const struct sw_arguments *arguments);

/* For a recording that has been read: takes its mode unless one was asked for, and fills in
 * `warning` if the options ask for more than it has. */
void sw_options_fit(const struct sw_arguments *arguments, const struct sw_profile *profile,
                    struct sw_filter *filter, struct sw_error *warning);
