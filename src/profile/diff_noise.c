#include "profile/diff_noise.h"

#include <math.h>

#define FALSE_ALARM_CHANCE 0.01
/* Of its length: how far a single wait is trusted to be as long the next time. */
#define WAIT_DOUBT 0.125
/* A thread that lost its processor stands still for about this long at most. A longer stay in one
 * place is work, and its length is measured well. */
#define LONGEST_FREEZE_S 0.025
/* Seconds that moved by less than this share count as unmoved beside a total that moved more. */
#define STEADY_SECONDS 0.1

/* A thread's samples in a row with one stack, however many spans they were stored as. */
struct sw_stay {
    double samples, seconds;
    uint64_t end_ns;
    size_t group; /* + 1, or 0 for no stay */
};

/* All the stays of one stack. */
struct sw_stays {
    struct sw_tally tally;
    double count, length_sum, length_squares; /* lengths are in samples */
    uint32_t node;
    bool waits;
};

static void close_stay(struct sw_tallier *tallier, struct sw_stay *stay)
{
    if (!stay->group || !stay->samples)
        return;
    struct sw_stays *group = &tallier->groups.items[stay->group - 1];
    double length = stay->samples;
    if (!group->waits && tallier->profile->lacks_times)
        length = 1;
    else if (!group->waits && stay->seconds > LONGEST_FREEZE_S)
        length = fmax(length * LONGEST_FREEZE_S / stay->seconds, 1);
    group->count++;
    group->length_sum += length;
    group->length_squares += length * length;
}

void sw_tallier_add(struct sw_tallier *tallier, const struct sw_span *span, uint32_t node,
                    bool waits)
{
    if (!tallier->open)
        tallier->open = sw_alloc(tallier->profile->threads.count, sizeof *tallier->open);
    uint64_t key = (uint64_t)node << 32 | span->stack;
    size_t group = sw_map_get(&tallier->group_indexes[waits], key);
    if (!group) {
        SW_VECTOR_PUSH(&tallier->groups, (struct sw_stays){.node = node, .waits = waits});
        sw_map_put(&tallier->group_indexes[waits], key, group = tallier->groups.count);
    }
    struct sw_tally tally = {span->count, (double)span->duration_ns / 1e9, span->count};
    sw_tally_add(&tallier->groups.items[group - 1].tally, tally);
    struct sw_stay *stay = &tallier->open[span->thread];
    if (stay->group != group || span->time_ns > stay->end_ns) {
        close_stay(tallier, stay);
        *stay = (struct sw_stay){.group = group};
    }
    stay->samples += tally.samples;
    stay->seconds += tally.seconds;
    stay->end_ns = sw_span_end(span);
}

/* What comes on top of the variance of independent samples. Stays of one length are the program's
 * rhythm, and add next to nothing; but a lone one may be a freeze, all of which is chance. The
 * spread of waits counts twice, as a few of them tell it poorly. */
static double variance_of_stays(const struct sw_stays *group)
{
    if (!group->count)
        return 0;
    double mean = group->length_sum / group->count;
    double spread = fmax(group->length_squares - group->length_sum * mean, 0);
    if (group->waits)
        return 2 * spread + WAIT_DOUBT * WAIT_DOUBT * group->length_squares;
    return spread + mean * (mean - 1);
}

void sw_tallier_finish(struct sw_tallier *tallier, struct sw_tally *tallies)
{
    for (size_t i = 0; tallier->open && i < tallier->profile->threads.count; i++)
        close_stay(tallier, &tallier->open[i]);
    SW_VECTOR_EACH (group, &tallier->groups) {
        group->tally.variance += variance_of_stays(group);
        sw_tally_add(&tallies[group->node], group->tally);
    }
    free(tallier->open);
    SW_VECTOR_FREE(&tallier->groups);
    for (size_t i = 0; i < SW_COUNT(tallier->group_indexes); i++)
        sw_map_free(&tallier->group_indexes[i]);
}

double sw_noise_limit(size_t tests)
{
    double chance = FALSE_ALARM_CHANCE / (double)SW_MAX(tests, 1), low = 0, high = 10;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return high;
}

/* A profile that has few samples of a function, or none, would seem sure of that by its own
 * variance; so it gets at least that of a share which both have in common. */
static double variance_of_share(struct sw_tally part, struct sw_tally whole, double common_share)
{
    double share = part.samples / whole.samples, rest = fmax(whole.variance - part.variance, 0);
    double own = ((1 - share) * (1 - share) * part.variance + share * share * rest) /
                 (whole.samples * whole.samples);
    return fmax(own, common_share * (1 - common_share) / whole.samples);
}

static double variance_of_seconds(struct sw_tally tally)
{
    return tally.variance * pow(tally.seconds / tally.samples, 2);
}

static bool is_displaced(const struct sw_tally *parts, const struct sw_tally *wholes, double limit)
{
    struct sw_tally old = parts[SW_SIDE_OLD], new = parts[SW_SIDE_NEW];
    if (!old.seconds || !new.seconds || !old.samples || !new.samples)
        return false;
    double noise = limit * sqrt(variance_of_seconds(old) + variance_of_seconds(new));
    double whole_growth = log(wholes[SW_SIDE_NEW].seconds / wholes[SW_SIDE_OLD].seconds);
    double growth = log(new.seconds / old.seconds);
    /* Seconds that went the total's way, but less far, went against the share. */
    bool went_along = growth * whole_growth > 0;
    bool is_steady = fabs(new.seconds - old.seconds) <= fmax(noise, STEADY_SECONDS * old.seconds);
    return (went_along || is_steady) && fabs(growth) < fabs(whole_growth) / 2;
}

void sw_change_judge(struct sw_change *change, const struct sw_tally *wholes, double limit)
{
    const struct sw_tally *parts = change->tallies;
    double common_share = (parts[SW_SIDE_OLD].samples + parts[SW_SIDE_NEW].samples) /
                          (wholes[SW_SIDE_OLD].samples + wholes[SW_SIDE_NEW].samples);
    double variance = 0, half_a_sample = 0;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        change->percents[side] = 100 * parts[side].samples / wholes[side].samples;
        variance += variance_of_share(parts[side], wholes[side], common_share);
        half_a_sample += 0.5 / wholes[side].samples;
    }
    change->points = change->percents[SW_SIDE_NEW] - change->percents[SW_SIDE_OLD];
    change->noise_points = 100 * (limit * sqrt(variance) + half_a_sample);
    if (fabs(change->points) <= change->noise_points)
        change->verdict = SW_VERDICT_NOISE;
    else if (is_displaced(parts, wholes, limit))
        change->verdict = SW_VERDICT_DISPLACED;
    else
        change->verdict = change->points > 0 ? SW_VERDICT_GREW : SW_VERDICT_SHRANK;
}
