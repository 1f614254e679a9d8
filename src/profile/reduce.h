/* Applies a filter once, for writers that then need to know nothing of filters. */
#pragma once

#include "profile/filter.h"

/* A new profile, in which:
 * - The spans are those that the mode counts, in their order and with their times and states. None
 *   has an empty stack. A call shorter than one sample has a count of 0. There are no task spans.
 * - A stack is what a view would show: hidden frames are gone, and roots and stand-ins are frames
 *   of the kind SW_FRAME_MARKER. Every frame and stack is in use, and no frame is without a name.
 * - `line` is the line to show, which may be the function's first, or 0 for none; `first_line` is
 *   0 too if lines are left out.
 * - `short_file` is the file to show: the whole path if the filter asks for that. `file` stays
 *   whole, for tools that open the source. Both are empty, or neither.
 * - Strings, processes, threads, source lines, memory readings and the rest are as they were, under
 *   the same numbers. So a thread may have no span, and a text need not be printable or UTF-8. */
struct sw_profile sw_profile_reduce(const struct sw_profile *profile,
                                    const struct sw_filter *filter);

/* The filter under which the reduced profile looks as the whole one did under `filter`. */
static inline struct sw_filter sw_filter_after_reducing(const struct sw_filter *filter)
{
    return (struct sw_filter){.mode = filter->mode, .lines = filter->lines, .internals = true};
}
