#include "format/weights.h"

#include "base/sort.h"

#include <math.h>
#include <string.h>

static const double LARGEST_COUNT = 4e9;  /* that a span is given */
static const double LARGEST_VALUE = 1e19; /* three centuries, or what 64 bits can count */
static const double SHORTEST_PERIOD_NS = 1e3;
/* Times with a common divisor below this have it from their unit, not from a sampler's clock. */
static const double SHORTEST_EVIDENT_PERIOD_NS = 1e4;
static const double FEWEST_SAMPLES = 1000; /* that times of no evident period are cut into */

double sw_time_unit_ns(const char *unit)
{
    static const struct {
        const char *word, *symbol;
        double ns;
    } units[] = {
        {"nanosecond", "ns", 1}, {"microsecond", "us", 1e3}, {"millisecond", "ms", 1e6},
        {"second", "s", 1e9},    {"minute", "min", 60e9},    {"hour", "h", 3600e9},
    };
    for (size_t i = 0; i < SW_COUNT(units); i++)
        if (strncasecmp(unit, units[i].word, strlen(units[i].word)) == 0 ||
            strcmp(unit, units[i].symbol) == 0)
            return units[i].ns;
    return 0;
}

void sw_weights_add(struct sw_weights *weights, struct sw_weight weight)
{
    if (weight.value < 0) {
        weights->negative_count++;
    } else if (weight.value > 0 || weight.count) {
        weight.value = fmin(weight.value, LARGEST_VALUE);
        SW_VECTOR_PUSH(weights, weight);
    }
}

static uint64_t whole(double value)
{
    return (uint64_t)round(fmin(fmax(value, 0), LARGEST_VALUE));
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static double guess_period_ns(const struct sw_weights *weights)
{
    SW_AUTO_FREE uint64_t *values = sw_alloc(weights->count, sizeof *values);
    uint64_t divisor = 0;
    double total = 0;
    for (size_t i = 0; i < weights->count; i++) {
        values[i] = whole(weights->items[i].value);
        divisor = common_divisor(values[i], divisor);
        total += weights->items[i].value;
    }
    if ((double)divisor >= SHORTEST_EVIDENT_PERIOD_NS)
        return (double)divisor;
    sw_sort_by_key(values, weights->count, sizeof *values);
    uint64_t median = values[weights->count / 2];
    double longest = fmin((double)median, total / FEWEST_SAMPLES);
    return pow(10, floor(log10(fmax(longest, SHORTEST_PERIOD_NS))));
}

static double choose_sample_weight(const struct sw_weights *weights)
{
    double largest = 0, chosen = 1;
    SW_VECTOR_EACH (weight, weights) {
        largest = fmax(largest, weight->value);
        if (weight->value != floor(weight->value))
            chosen = 0.001;
    }
    if (weights->is_time)
        chosen = weights->period_ns >= SHORTEST_PERIOD_NS ? fmin(weights->period_ns, LARGEST_VALUE)
                                                          : guess_period_ns(weights);
    while (largest / chosen > LARGEST_COUNT)
        chosen *= 1000;
    return chosen;
}

/* Each stack carries its own remainder from one weight to the next, so that no rhythm in the file
 * favours one. It starts with what the stacks before it leave over, so that the sum is right too.
 */
static void apportion(struct sw_weights *weights, double per_sample)
{
    struct sw_map index = {0};
    SW_AUTO_FREE double *carried = sw_alloc(weights->count, sizeof *carried);
    SW_VECTOR_EACH (weight, weights) {
        uint64_t key = (uint64_t)weight->thread << 32 | weight->stack;
        if (!sw_map_get(&index, key))
            sw_map_put(&index, key, index.count + 1);
        weight->count = sw_map_get(&index, key) - 1;
        carried[weight->count] += weight->value / per_sample;
    }
    double left_over = 0.5;
    for (size_t i = 0; i < index.count; i++) {
        double share = carried[i];
        carried[i] = left_over;
        left_over = fmod(left_over + share, 1);
    }
    SW_VECTOR_EACH (weight, weights) {
        double *rest = &carried[weight->count];
        *rest += weight->value / per_sample;
        weight->count = whole(floor(*rest));
        *rest -= (double)weight->count;
    }
    sw_map_free(&index);
}

static bool counts_fit(const struct sw_weights *weights)
{
    SW_VECTOR_EACH (weight, weights)
        if (!weight->count || weight->count > UINT32_MAX)
            return false;
    return true;
}

static double mean_period_ns(const struct sw_weights *weights)
{
    double total_ns = 0, count = 0;
    SW_VECTOR_EACH (weight, weights) {
        total_ns += weight->value;
        count += (double)weight->count;
    }
    return total_ns / count;
}

double sw_weights_count(struct sw_weights *weights, struct sw_reading *reading)
{
    struct sw_profile *profile = reading->profile;
    profile->lacks_times = !weights->has_starts;
    if (!weights->count)
        return 1;
    double per_sample;
    if (weights->is_time && weights->has_counts && counts_fit(weights)) {
        per_sample = weights->period_ns > 0 ? weights->period_ns : mean_period_ns(weights);
    } else {
        per_sample = choose_sample_weight(weights);
        apportion(weights, per_sample);
    }
    if (weights->is_time && per_sample >= 1)
        profile->rate_hz = whole(1e9 / per_sample);

    SW_AUTO_FREE double *ends_ns = sw_alloc(profile->threads.count, sizeof *ends_ns);
    double last_ns = 0;
    SW_VECTOR_EACH (weight, weights) {
        double start_ns = weights->has_starts ? weight->start_ns : ends_ns[weight->thread];
        double duration_ns = weights->is_time ? weight->value : 0;
        ends_ns[weight->thread] = start_ns + duration_ns;
        last_ns = fmax(last_ns, start_ns + duration_ns);
        sw_reading_add_span(reading,
                            &(struct sw_span){
                                .time_ns = whole(start_ns),
                                .duration_ns = whole(start_ns + duration_ns) - whole(start_ns),
                                .count = weight->count,
                                .thread = weight->thread,
                                .stack = weight->stack,
                                .state = weight->is_idle ? SW_STATE_BLOCKED : SW_STATE_UNKNOWN,
                            });
    }
    if (weights->has_starts)
        profile->counters.elapsed_ns = whole(last_ns);
    return per_sample;
}
