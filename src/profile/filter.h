/* Which samples a view counts. */
#pragma once

#include "profile/profile.h"

#include <stdbool.h>

enum sw_mode {
    SW_MODE_CPU,
    SW_MODE_WALL,
    SW_MODE_GIL,
};

static inline bool sw_mode_counts(enum sw_mode mode, enum sw_state state)
{
    if (mode == SW_MODE_GIL)
        return state == SW_STATE_GIL || state == SW_STATE_BLOCKED_WITH_GIL;
    return mode == SW_MODE_WALL || state == SW_STATE_GIL || state == SW_STATE_NO_GIL;
}
