/* What a user types to name frames, threads or processes: a part of the name, taken both as it
 * stands and as a POSIX extended regular expression, so that a pasted name finds itself. */
#pragma once

#include "profile/profile.h"

#include <regex.h>

struct sw_pattern {
    const char *text; /* the caller's */
    regex_t expression;
    bool is_expression;
    char fault[64]; /* why it is no valid expression, or empty */
};

void sw_pattern_compile(struct sw_pattern *pattern, const char *text);

bool sw_pattern_matches(const struct sw_pattern *pattern, const char *text);

/* Tries its name, its file, its library, and its label with either line. The whole path counts only
 * for a pattern with a slash, or a word in the name of a home folder would match every frame. */
bool sw_pattern_matches_frame(const struct sw_pattern *pattern, const struct sw_profile *profile,
                              const struct sw_frame *frame);

void sw_pattern_free(struct sw_pattern *pattern);
