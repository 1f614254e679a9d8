/* What the writers of other tools' files share: printable texts, and times for every span, even if
 * the profile has none. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

struct sw_export {
    const struct sw_profile *profile;
    struct sw_output *output;
    const char **texts; /* the profile's strings, made printable */
    struct sw_arena arena;
    uint64_t period_ns;
    bool is_timed; /* or else the period is made up, for tools that must have one */
};

struct sw_export sw_export_start(const struct sw_profile *profile, struct sw_output *output);
void sw_export_end(struct sw_export *export);

uint64_t sw_export_duration_ns(const struct sw_export *export, const struct sw_span *span);

/* The command that was profiled, or failing that a word of ours. */
const char *sw_export_title(const struct sw_export *export);

/* Empty for SW_STATE_UNKNOWN. */
const char *sw_export_state_name(enum sw_state state);

/* Writes `before`, and then `value` divided by ten to the power of `decimals`, exactly. */
void sw_export_number(const struct sw_export *export, const char *before, uint64_t value,
                      int decimals);
/* Writes `before`, and then a printable text as a JSON string. */
void sw_export_json(const struct sw_export *export, const char *before, const char *text);
