#include "profile/filter.h"

#include <string.h>

const char *sw_mode_name(enum sw_mode mode)
{
    static const char *const names[] = {
        [SW_MODE_CPU] = "cpu", [SW_MODE_WALL] = "wall", [SW_MODE_GIL] = "gil"};
    return names[mode];
}

bool sw_mode_find(const char *name, enum sw_mode *mode, struct sw_error *error)
{
    for (*mode = SW_MODE_CPU; strcasecmp(name, sw_mode_name(*mode)) != 0; ++*mode)
        if (*mode == SW_MODE_GIL)
            return sw_fail(error, "unknown mode '%s'; the modes are cpu, wall and gil", name);
    return true;
}

bool sw_filter_shows(const struct sw_filter *filter, const struct sw_frame *frame)
{
    if ((frame->flags & SW_FRAME_INTERNAL) && !filter->internals)
        return false;
    return !filter->no_native ||
           (frame->kind != SW_FRAME_NATIVE && !(frame->flags & SW_FRAME_FOR_NATIVE));
}

int32_t sw_filter_line(const struct sw_filter *filter, const struct sw_frame *frame)
{
    if (!frame->file || filter->lines == SW_LINES_NONE)
        return 0;
    return SW_MAX(filter->lines == SW_LINES_FIRST ? frame->first_line : frame->line, 0);
}

const char *sw_filter_mark(const struct sw_filter *filter, const struct sw_frame *frame)
{
    if (!filter->marks_compiled || !(frame->flags & SW_FRAME_COMPILED))
        return "";
    return frame->flags & SW_FRAME_INLINED ? " [inlined]" : " [compiled]";
}

uint64_t sw_profile_samples(const struct sw_profile *profile, enum sw_mode mode)
{
    uint64_t samples = 0;
    SW_VECTOR_EACH (span, &profile->spans)
        if (sw_mode_counts(mode, span->state))
            samples += span->count;
    return samples;
}

bool sw_profile_spans_processes(const struct sw_profile *profile, enum sw_mode mode)
{
    const struct sw_profile_process *first = NULL;
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!span->count || !sw_mode_counts(mode, span->state))
            continue;
        const struct sw_profile_process *process =
            &profile->processes.items[profile->threads.items[span->thread].process];
        if (first && first->pid != process->pid)
            return true;
        first = process;
    }
    return false;
}

const char *sw_weighting_name(enum sw_weighting weight)
{
    static const char *const names[] = {
        [SW_WEIGHT_SAMPLES] = "samples", [SW_WEIGHT_GROWTH] = "growth", [SW_WEIGHT_PEAK] = "peak"};
    return names[weight];
}
