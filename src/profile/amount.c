#include "profile/amount.h"

#include "base/product.h"

#include <math.h>
#include <stdio.h>

/* A rate that was met to within this counts as met. */
#define RATE_TOLERANCE 0.05

double sw_amount_percent(struct sw_amount part, struct sw_amount whole)
{
    if (whole.ns)
        return 100.0 * (double)part.ns / (double)whole.ns;
    return whole.samples ? 100.0 * (double)part.samples / (double)whole.samples : 0;
}

struct sw_amount sw_amount_part(struct sw_amount whole, uint64_t samples)
{
    uint64_t ns = whole.samples ? sw_scale(whole.ns, samples, whole.samples) : 0;
    return (struct sw_amount){ns, samples};
}

struct sw_amount sw_profile_amount(const struct sw_profile *profile, enum sw_mode mode)
{
    struct sw_amount sum = {0};
    SW_VECTOR_EACH (span, &profile->spans)
        if (sw_mode_counts(mode, span->state))
            sw_amount_add(&sum, sw_span_amount(span));
    return sum;
}

double sw_profile_mean_period_ns(const struct sw_profile *profile)
{
    double samples = 0, duration_ns = 0;
    SW_VECTOR_EACH (span, &profile->spans) {
        samples += span->count;
        duration_ns += (double)span->duration_ns;
    }
    return samples ? duration_ns / samples : 0;
}

double sw_profile_period_ns(const struct sw_profile *profile)
{
    double asked_ns = profile->rate_hz ? 1e9 / profile->rate_hz : 0;
    double mean_ns = sw_profile_mean_period_ns(profile);
    return fabs(mean_ns - asked_ns) < RATE_TOLERANCE * asked_ns ? asked_ns : mean_ns;
}

bool sw_profile_knows_states(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (span, &profile->spans)
        if (span->state == SW_STATE_UNKNOWN)
            return false;
    return true;
}

bool sw_profile_knows_lines(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (frame, &profile->frames)
        if (frame->kind == SW_FRAME_PYTHON && frame->line > 0 && frame->line != frame->first_line)
            return true;
    return profile->counters.ticks;
}

struct sw_seconds_text sw_text_seconds(uint64_t ns)
{
    struct sw_seconds_text result;
    double seconds = (double)ns / 1e9;
    int decimals = (seconds < 0.095) + (seconds < 9.995) + (seconds < 999.95);
    snprintf(result.text, sizeof result.text, "%.*f s", decimals, seconds);
    return result;
}
