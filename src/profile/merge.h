/* Makes one profile of several, which may differ in rate, clock and mode, and share process ids. */
#pragma once

#include "profile/profile.h"

/* What had to be bent, for the caller to tell. */
struct sw_merge_remarks {
    bool scaled;     /* rates differ, so counts were raised to what the highest would have given */
    bool unweighed;  /* only some say what a sample stands for, so counts were added as they are */
    bool narrowed;   /* modes differ, so the result has the narrowest */
    bool untimed;    /* only some have times, so the result has none */
    int32_t old_pid; /* the first that stood for two processes, or 0 */
    int32_t new_pid; /* what the second of those is called now */
};

/* Parts that overlapped in time still do; the others follow one another without a gap. The result
 * holds only what its samples use, and has no contention. */
struct sw_profile sw_profile_merge(const struct sw_profile *parts, size_t count,
                                   struct sw_merge_remarks *remarks);

/* A copy without what its samples do not use, such as all that a selection has dropped. */
static inline struct sw_profile sw_profile_copy(const struct sw_profile *profile)
{
    return sw_profile_merge(profile, 1, &(struct sw_merge_remarks){0});
}
