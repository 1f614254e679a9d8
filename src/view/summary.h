/* What `record` says at the end, and the sentences about a recording that other views share. */
#pragma once

#include "profile/filter.h"
#include "view/style.h"

/* The findings, the hot paths, then the counts. */
void sw_summary_write(const struct sw_profile *profile, const struct sw_filter *filter,
                      struct sw_style style, struct sw_output *output);

/* "1,204 samples of running threads in 1.2 s at 998 Hz (asked 1,000); engine pause; CPython
 * 3.12.1". Printable; the caller frees it. */
char *sw_summary_counts(const struct sw_profile *profile, enum sw_mode mode);

/* A line for each thing that limits the truth, such as late samples or missing symbols. */
void sw_summary_write_remarks(const struct sw_profile *profile, const struct sw_filter *filter,
                              struct sw_output *output);

/* For a profile in which the mode counts no sample: the reason, and what to try. */
const char *sw_summary_why_empty(const struct sw_profile *profile, enum sw_mode mode);
