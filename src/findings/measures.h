/* What the diagnoses of a recording have in common. */
#pragma once

#include "findings/diagnoses.h"
#include "profile/hot_paths.h"
#include "profile/thread_times.h"

enum {
    SW_QUOTE_COLUMNS = 76,
};

/* With less, a share is mostly chance, or the time too short for anybody to mind. */
bool sw_findings_have_enough(struct sw_amount amount);

/* Whether it is a fair part of the recording's length, which nothing in an idle program is. */
bool sw_findings_is_noticeable(const struct sw_profile *profile, struct sw_amount amount);

/* The user's filter, by line, and without the threads that sleep. */
struct sw_filter sw_findings_running(const struct sw_filter *filter);

/* "running time", or "samples" for a file that does not tell running from sleeping. */
const char *sw_findings_running_name(const struct sw_profile *profile);

/* A line of source without its indentation, printable and clipped. The caller frees it. */
char *sw_findings_quote(const char *source, size_t columns);

/* Adds the path's line to the newest finding's evidence: "job.py:18 query", then `remark`. */
void sw_findings_support_line(struct sw_findings *findings, const struct sw_profile *profile,
                              const struct sw_hot_path *path, int32_t tid, const char *remark);
