/* How much of a difference between two profiles is chance. docs/diff.md gives the reasoning. */
#pragma once

#include "profile/profile.h"

enum sw_side {
    SW_SIDE_OLD,
    SW_SIDE_NEW,
    SW_SIDE_COUNT,
};

/* Of some of a profile's samples. */
struct sw_tally {
    double samples, seconds;
    double variance; /* of `samples`, from one run to the next */
};

static inline void sw_tally_add(struct sw_tally *sum, struct sw_tally part)
{
    sum->samples += part.samples;
    sum->seconds += part.seconds;
    sum->variance += part.variance;
}

/* Adds spans up by the node of a tree that they end in. Set `profile`, and zero the rest. */
struct sw_tallier {
    const struct sw_profile *profile;
    struct sw_stay *open; /* by thread */
    SW_VECTOR(struct sw_stays) groups;
    struct sw_map group_indexes[2]; /* of running and of waiting: (node, stack) to group + 1 */
};

/* A thread's spans come in the order of time. */
void sw_tallier_add(struct sw_tallier *tallier, const struct sw_span *span, uint32_t node,
                    bool waits);

/* Adds to `tallies`, which are by node, and frees the rest. */
void sw_tallier_finish(struct sw_tallier *tallier, struct sw_tally *tallies);

enum sw_verdict {
    SW_VERDICT_NOISE,
    SW_VERDICT_GREW,
    SW_VERDICT_SHRANK,
    SW_VERDICT_DISPLACED, /* its share moved, but only because the time of the rest did */
};

/* One function or stack in both profiles. */
struct sw_change {
    struct sw_tally tallies[SW_SIDE_COUNT];
    double percents[SW_SIDE_COUNT];
    double points;       /* new less old */
    double noise_points; /* the most that chance explains */
    enum sw_verdict verdict;
};

/* In standard deviations: so far that chance alone takes any of `tests` there in one comparison of
 * a hundred. */
double sw_noise_limit(size_t tests);

/* Fills in the rest from `tallies`. Neither of `wholes` may be without samples. */
void sw_change_judge(struct sw_change *change, const struct sw_tally *wholes, double limit);
