/* What the options of `report`, `convert` and `diff` choose of a profile, and what to tell the user
 * when there is no such thing in it. */
#pragma once

#include "cli/view_options.h"
#include "format/reading.h"
#include "profile/selection.h"

struct sw_choice {
    const struct sw_arguments *arguments;
    struct sw_filter filter;
    struct sw_selection selection;
};

/* A failure is a wrong call. */
bool sw_choice_read(const struct sw_arguments *arguments, struct sw_choice *choice,
                    struct sw_error *error);

/* The detail with which files must be read, for a view that itself needs `wanted`. */
enum sw_detail sw_choice_detail(const struct sw_choice *choice, enum sw_detail wanted);

/* Reads the files, merges them if they are several, fits the filter to the result and narrows it.
 * Says any warning itself. A failure leaves nothing to free. */
bool sw_choice_load(struct sw_choice *choice, char *const *paths, size_t count,
                    enum sw_detail detail, struct sw_profile *profile, struct sw_error *error);

/* Narrows profiles that stay apart, and says any warning. A term need match in only one of them. */
bool sw_choice_narrow(struct sw_choice *choice, struct sw_profile *profiles,
                      const char *const *names, size_t count, struct sw_error *error);

/* With those of await chains, under --async. */
uint64_t sw_choice_samples(const struct sw_choice *choice, const struct sw_profile *profile,
                           enum sw_mode mode);

/* Under --async, as profile/await_chains.h; else it does nothing. */
void sw_choice_show_await_chains(const struct sw_choice *choice, struct sw_profile *profile);
