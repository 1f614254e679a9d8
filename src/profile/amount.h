/* An amount of a profile, in both time and samples. */
#pragma once

#include "profile/filter.h"

/* A file may give only samples. */
struct sw_amount {
    uint64_t ns, samples;
};

static inline void sw_amount_add(struct sw_amount *sum, struct sw_amount amount)
{
    sum->ns += amount.ns;
    sum->samples += amount.samples;
}

static inline struct sw_amount sw_span_amount(const struct sw_span *span)
{
    return (struct sw_amount){span->duration_ns, span->count};
}

/* By time where that is known. */
double sw_amount_percent(struct sw_amount part, struct sw_amount whole);

/* So many of its samples, at their average time. */
struct sw_amount sw_amount_part(struct sw_amount whole, uint64_t samples);

struct sw_amount sw_profile_amount(const struct sw_profile *profile, enum sw_mode mode);

/* What a sample stands for on average; 0 if the spans do not say, whatever rate was asked for. */
double sw_profile_mean_period_ns(const struct sw_profile *profile);

/* The same, but exactly that of the rate asked for if that was about met. */
double sw_profile_period_ns(const struct sw_profile *profile);

/* False if any of its samples is from a file that does not say what threads were doing. */
bool sw_profile_knows_states(const struct sw_profile *profile);

/* False for another tool's file that puts each function on its first line, or on none. */
bool sw_profile_knows_lines(const struct sw_profile *profile);

struct sw_seconds_text {
    char text[24];
};

/* "0.004 s", "0.25 s", "12.5 s" or "1250 s". */
struct sw_seconds_text sw_text_seconds(uint64_t ns);
