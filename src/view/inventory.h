/* What a profile has, in a few lines, for a user whose filter matched nothing in it. */
#pragma once

#include "profile/filter.h"

/* Each lists the busiest, after any that differ from `missed` only in case or by a slip. The caller
 * frees the text. */
char *sw_inventory_of_processes(const struct sw_profile *profile, const struct sw_filter *filter,
                                const char *missed);
char *sw_inventory_of_threads(const struct sw_profile *profile, const struct sw_filter *filter,
                              const char *missed);
char *sw_inventory_of_functions(const struct sw_profile *profile, const struct sw_filter *filter,
                                const char *missed);
