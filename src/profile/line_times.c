#include "profile/line_times.h"

/* What is known of a stack. Lines are numbered from 1. */
struct place {
    struct sw_amount total; /* its own samples, and those of its callees */
    uint32_t line;          /* that its last frame is on, or 0 */
    uint32_t innermost;     /* line, or 0 */
    uint32_t first_callee, next_sibling;
    bool in_native;
};

/* Where lines are not known, each function is one. */
static uint64_t key_of(const struct sw_frame *frame)
{
    return (uint64_t)frame->file << 32 |
           (frame->line > 0 ? (uint32_t)frame->line : frame->name | 1U << 31);
}

static uint32_t line_of(struct sw_line_times *times, const struct sw_frame *frame)
{
    uint32_t line = sw_map_get(&times->index, key_of(frame));
    if (line)
        return line;
    SW_VECTOR_PUSH(&times->lines, (struct sw_line_time){.frame = frame});
    sw_map_put(&times->index, key_of(frame), times->lines.count);
    return times->lines.count;
}

static void place_stacks(struct sw_line_times *times, const struct sw_profile *profile,
                         const struct sw_filter *filter, struct place *places)
{
    for (uint32_t i = 1; i <= profile->stacks.count; i++) {
        const struct sw_frame *frame = &profile->frames.items[profile->stacks.items[i - 1].frame];
        struct place *caller = &places[profile->stacks.items[i - 1].caller];
        bool shown = sw_filter_shows(filter, frame);
        uint32_t line = shown && frame->kind == SW_FRAME_PYTHON ? line_of(times, frame) : 0;
        places[i] = (struct place){
            .line = line,
            .innermost = line ? line : caller->innermost,
            .next_sibling = caller->first_callee,
            .in_native = !line && (caller->in_native || (shown && frame->kind == SW_FRAME_NATIVE)),
        };
        caller->first_callee = i;
    }
}

/* Depth first, to know whether a line is on the stack already. */
static void add_totals(struct sw_line_times *times, const struct sw_profile *profile,
                       struct place *places)
{
    for (size_t i = profile->stacks.count; i > 0; i--)
        sw_amount_add(&places[profile->stacks.items[i - 1].caller].total, places[i].total);
    SW_AUTO_FREE uint32_t *depths = sw_alloc(times->lines.count + 1, sizeof *depths);
    for (uint32_t at = places[0].first_callee; at;) {
        uint32_t line = places[at].line;
        if (!depths[line]++ && line)
            sw_amount_add(&times->lines.items[line - 1].total, places[at].total);
        uint32_t next = places[at].first_callee;
        for (; !next && at; at = profile->stacks.items[at - 1].caller) {
            depths[places[at].line]--;
            next = places[at].next_sibling;
        }
        at = next;
    }
}

struct sw_line_times sw_line_times_of(const struct sw_profile *profile,
                                      const struct sw_filter *filter)
{
    struct sw_line_times times = {0};
    SW_AUTO_FREE struct place *places = sw_alloc(profile->stacks.count + 1, sizeof *places);
    place_stacks(&times, profile, filter, places);
    if (!times.lines.items) {
        times.all = sw_profile_amount(profile, filter->mode);
        return times;
    }
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!sw_mode_counts(filter->mode, span->state))
            continue;
        struct place *place = &places[span->stack];
        sw_amount_add(&times.all, sw_span_amount(span));
        sw_amount_add(&place->total, sw_span_amount(span));
        if (!place->innermost)
            continue;
        struct sw_line_time *line = &times.lines.items[place->innermost - 1];
        sw_amount_add(&line->self, sw_span_amount(span));
        if (place->in_native)
            sw_amount_add(&line->native, sw_span_amount(span));
    }
    add_totals(&times, profile, places);
    return times;
}

const struct sw_line_time *sw_line_times_find(const struct sw_line_times *times,
                                              const struct sw_frame *frame)
{
    uint32_t line = sw_map_get(&times->index, key_of(frame));
    return line ? &times->lines.items[line - 1] : NULL;
}

void sw_line_times_free(struct sw_line_times *times)
{
    SW_VECTOR_FREE(&times->lines);
    sw_map_free(&times->index);
}
