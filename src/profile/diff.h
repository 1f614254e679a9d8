/* What changed between two profiles: by function, and by stack. */
#pragma once

#include "profile/diff_noise.h"
#include "profile/tree.h"

struct sw_function_change {
    const struct sw_label *label;
    struct sw_change self, total;
};

struct sw_diff {
    /* Of both profiles, without lines. A node's weight is the sum of its two shares. */
    struct sw_tree tree;
    struct sw_change *stacks;                       /* by node: of it and all beneath it */
    SW_VECTOR(struct sw_function_change) functions; /* the largest change in own time first */
    struct sw_tally wholes[SW_SIDE_COUNT];          /* `seconds` is 0 if the file does not say */
};

/* `profiles` are the old and the new, each with its times and a sample that the filter counts. They
 * lose their ids, which no two runs share, and their await chains are shown if the filter asks. */
struct sw_diff sw_diff_build(struct sw_profile *profiles, const struct sw_filter *filter);

enum sw_presence {
    SW_PRESENCE_BOTH,
    SW_PRESENCE_APPEARED,
    SW_PRESENCE_VANISHED,
};

static inline enum sw_presence sw_change_presence(const struct sw_change *total)
{
    if (!total->tallies[SW_SIDE_OLD].samples)
        return SW_PRESENCE_APPEARED;
    return total->tallies[SW_SIDE_NEW].samples ? SW_PRESENCE_BOTH : SW_PRESENCE_VANISHED;
}

static inline bool sw_change_is_real(const struct sw_change *change)
{
    return change->verdict == SW_VERDICT_GREW || change->verdict == SW_VERDICT_SHRANK;
}

void sw_diff_free(struct sw_diff *diff);
