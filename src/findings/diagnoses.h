/* The diagnoses, each in a file of its own, and how they add to the list. */
#pragma once

#include "findings/findings.h"

/* `kind` and `advice` are constants. The formatted text is made printable. */
void sw_findings_add(struct sw_findings *findings, const char *kind, const char *advice,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* To the newest finding. `frame`, which may be NULL, is one of `profile`. */
void sw_findings_support(struct sw_findings *findings, const struct sw_profile *profile,
                         const struct sw_frame *frame, int32_t tid, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Points the newest evidence at a line. */
void sw_findings_point(struct sw_findings *findings, const char *file, int line);

void sw_jit_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                     struct sw_findings *findings);
void sw_jit_log_diagnose(const struct sw_jit_forest *forest, struct sw_findings *findings);
void sw_deadlocks_diagnose(const struct sw_dump *dump, struct sw_findings *findings);
void sw_gil_starvation_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                                struct sw_findings *findings);
void sw_collector_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_findings *findings);
void sw_hot_line_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_findings *findings);
void sw_blocked_loops_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                               struct sw_findings *findings);
