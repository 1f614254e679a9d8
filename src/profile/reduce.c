#include "profile/reduce.h"

#include "profile/placer.h"

struct reducer {
    const struct sw_profile *whole;
    const struct sw_filter *filter;
    struct sw_profile reduced;
    uint32_t *frames; /* by frame of the whole: its counterpart + 1, once that is known */
};

static struct sw_frame shown_frame(struct reducer *reducer, struct sw_frame frame)
{
    const struct sw_filter *filter = reducer->filter;
    if (!frame.name)
        frame.name = sw_strings_add(&reducer->reduced.strings, SW_MARKER_NAMELESS);
    if (filter->full_filenames || !frame.short_file || !frame.file)
        frame.short_file = frame.file;
    const char *mark = sw_filter_mark(filter, &frame);
    if (*mark) {
        struct sw_strings *strings = &reducer->reduced.strings;
        SW_AUTO_FREE char *name = sw_format_text("%s%s", sw_strings_get(strings, frame.name), mark);
        frame.name = sw_strings_add(strings, name);
        frame.flags &= ~SW_FRAME_COMPILED; /* so that it is not marked twice */
    }
    frame.jit_spot = 0;
    frame.line = sw_filter_line(filter, &frame);
    frame.first_line = filter->lines == SW_LINES_NONE ? 0 : SW_MAX(frame.first_line, 0);
    return frame;
}

static uint32_t add_frame(void *context, uint32_t caller, uint32_t index)
{
    struct reducer *reducer = context;
    if (!reducer->frames[index]) {
        struct sw_frame frame = shown_frame(reducer, reducer->whole->frames.items[index]);
        reducer->frames[index] = 1 + sw_profile_frame(&reducer->reduced, &frame);
    }
    return sw_profile_stack(&reducer->reduced, caller, reducer->frames[index] - 1);
}

static uint32_t add_marker(void *context, uint32_t caller, const char *name)
{
    struct sw_profile *reduced = &((struct reducer *)context)->reduced;
    return sw_profile_stack(reduced, caller, sw_profile_marker(reduced, name));
}

static struct sw_profile all_but_samples(const struct sw_profile *whole)
{
    struct sw_profile copy = {
        .counters = whole->counters,
        .start_unix_ns = whole->start_unix_ns,
        .rate_hz = whole->rate_hz,
        .engine = whole->engine,
        .mode = whole->mode,
        .lacks_times = whole->lacks_times,
    };
    SW_VECTOR_EACH (text, &whole->strings.texts)
        sw_strings_add(&copy.strings, *text);
    SW_VECTOR_EACH (process, &whole->processes)
        SW_VECTOR_PUSH(&copy.processes, *process);
    SW_VECTOR_EACH (thread, &whole->threads)
        SW_VECTOR_PUSH(&copy.threads, *thread);
    SW_VECTOR_EACH (label, &whole->labels)
        SW_VECTOR_PUSH(&copy.labels, *label);
    SW_VECTOR_EACH (line, &whole->source_lines)
        sw_profile_add_source(&copy, *line);
    SW_VECTOR_EACH (reading, &whole->memory)
        SW_VECTOR_PUSH(&copy.memory, *reading);
    return copy;
}

struct sw_profile sw_profile_reduce(const struct sw_profile *profile,
                                    const struct sw_filter *filter)
{
    SW_AUTO_FREE uint32_t *frames = sw_alloc(profile->frames.count, sizeof *frames);
    struct reducer reducer = {profile, filter, all_but_samples(profile), frames};
    struct sw_placer placer =
        sw_placer_start(profile, filter, (struct sw_growth){add_frame, add_marker, &reducer});
    SW_VECTOR_EACH (span, &profile->spans) {
        if ((!span->count && !span->duration_ns) || !sw_mode_counts(filter->mode, span->state))
            continue;
        struct sw_span shown = *span;
        shown.stack = sw_placer_place(&placer, span);
        SW_VECTOR_PUSH(&reducer.reduced.spans, shown);
    }
    sw_placer_end(&placer);
    return reducer.reduced;
}
