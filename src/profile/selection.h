/* Narrows a profile in place: by time, by thread and process, and by what its stacks hold.
 *
 * Spans go or get other stacks. The tables keep their numbers, and all that they held. */
#pragma once

#include "base/error.h"
#include "profile/filter.h"

#define SW_MARKER_HIDDEN "[hidden]"

/* In the order in which they apply. */
enum sw_criterion {
    SW_BY_PROCESS,
    SW_BY_THREAD,
    SW_BY_FOCUS,  /* keeps samples that have a matching frame */
    SW_BY_IGNORE, /* drops them */
    SW_BY_SHOW,   /* keeps matching frames */
    SW_BY_HIDE,   /* drops them */
    SW_CRITERION_COUNT,
};

enum {
    SW_MOST_TERMS = 256
};

/* Terms of one criterion are alternatives. */
struct sw_term {
    enum sw_criterion criterion;
    const char *text; /* a pattern (profile/pattern.h), which is not empty; or an id */
    bool matched;     /* in any profile so far */
};

/* A zeroed selection keeps all. */
struct sw_selection {
    struct sw_term terms[SW_MOST_TERMS];
    size_t term_count;
    uint64_t from_ns, to_ns; /* a `to_ns` of 0 is the end */
    bool fold_libraries;
};

static inline bool sw_selection_has_range(const struct sw_selection *selection)
{
    return selection->from_ns || selection->to_ns;
}

static inline bool sw_selection_narrows(const struct sw_selection *selection)
{
    return selection->term_count || selection->fold_libraries || sw_selection_has_range(selection);
}

/* Keeps the selection's range, which becomes the whole recording: times then count from its start.
 * The profile must have been read with its times. Fails if it has none, or none in the range. */
bool sw_profile_clip(struct sw_profile *profile, const struct sw_selection *selection,
                     struct sw_error *error);

/* Tries the terms of one criterion, and notes those that match. Returns what they match, for the
 * caller to free: by thread for the first two criteria, and else by frame. */
bool *sw_selection_match(struct sw_selection *selection, enum sw_criterion criterion,
                         const struct sw_profile *profile, const struct sw_filter *filter);

/* A sample that loses every frame it showed still counts, as SW_MARKER_HIDDEN. */
void sw_profile_select(struct sw_profile *profile, const struct sw_filter *filter,
                       enum sw_criterion criterion, const bool *matches);

/* Of each run of frames that are not the user's own Python, keeps the first that the filter shows.
 * Fails, and changes nothing, if no frame is the user's own. */
bool sw_profile_fold_libraries(struct sw_profile *profile, const struct sw_filter *filter,
                               struct sw_error *error);
