/* Reads a .weave file, which may be cut off, damaged or written by a later release. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum sw_detail {
    /* Spans of one thread, stack and state become one, so memory does not grow with time. */
    SW_DETAIL_TOTALS,
    SW_DETAIL_TIMES,
};

/* Fills an empty profile from `fd`, which may be a pipe. Fails only if it is no recording that we
 * can read. If it is not whole, the profile has all that precedes the damage, and `warning` says
 * where that is, with a code if any bytes were left unread; otherwise its message is empty. */
bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error);
