/* Cuts a profile down to a range of time. */
#include "profile/selection.h"

#include "base/product.h"
#include "profile/gil_ledger.h"
#include "profile/resident.h"

struct range {
    uint64_t from_ns, to_ns;
};

/* Samples are counted up to each end of the range, so that ranges which meet lose and double none.
 */
static bool clip_span(struct sw_span *span, struct range range)
{
    uint64_t start_ns = SW_MAX(span->time_ns, range.from_ns);
    uint64_t end_ns = SW_MIN(sw_span_end(span), range.to_ns);
    if (span->duration_ns ? start_ns >= end_ns
                          : span->time_ns < range.from_ns || span->time_ns >= range.to_ns)
        return false;
    if (span->duration_ns) {
        span->count = sw_scale_rounded(span->count, end_ns - span->time_ns, span->duration_ns) -
                      sw_scale_rounded(span->count, start_ns - span->time_ns, span->duration_ns);
        span->duration_ns = end_ns - start_ns;
    }
    span->time_ns = start_ns - range.from_ns;
    return true;
}

static bool clip_moment(uint64_t *time_ns, struct range range)
{
    bool inside = *time_ns >= range.from_ns && *time_ns < range.to_ns;
    *time_ns -= range.from_ns;
    return inside;
}

/* The duration of an await chain is summed over its tasks, so it says nothing of where it ends. */
static bool clip_task_span(struct sw_span *span, struct range range)
{
    return span->state == SW_ASYNC_WAITING ? clip_moment(&span->time_ns, range)
                                           : clip_span(span, range);
}

/* A reading holds until the next, so the size at each end of the range is that of an earlier one.
 */
static void clip_memory(struct sw_profile *profile, struct range range)
{
    struct sw_courses courses = sw_courses_find(profile);
    profile->memory.count = 0;
    SW_VECTOR_EACH (course, &courses) {
        for (const struct sw_memory_reading *at = course->first;
             at <= course->last && at->time_ns < range.to_ns; at++) {
            bool is_last = at == course->last;
            uint64_t until_ns = is_last ? at->time_ns : at[1].time_ns;
            /* Another tool's file, of one process, has no reading at that one's end. */
            if (until_ns < range.from_ns && !(is_last && courses.count == 1))
                continue;
            struct sw_memory_reading reading = *at;
            reading.time_ns -= SW_MIN(reading.time_ns, range.from_ns);
            SW_VECTOR_PUSH(&profile->memory, reading);
            reading.time_ns = range.to_ns - range.from_ns;
            if (until_ns >= range.to_ns)
                SW_VECTOR_PUSH(&profile->memory, reading);
        }
    }
    sw_courses_free(&courses);
    SW_VECTOR_KEEP(rise, &profile->rises, clip_moment(&rise->time_ns, range));
}

/* When a tick was late or lost is not recorded, so the range gets its share of each count. */
static void clip_counters(struct sw_counters *counters, uint64_t kept_ns, uint64_t length_ns)
{
    uint64_t *counts[] = {&counters->late, &counters->lost, &counters->retried, &counters->torn,
                          &counters->gaps};
    for (size_t i = 0; i < SW_COUNT(counts); i++)
        *counts[i] = sw_scale_rounded(*counts[i], kept_ns, length_ns);
    if (counters->ticks)
        counters->ticks = SW_MAX(sw_scale_rounded(counters->ticks, kept_ns, length_ns), 1);
    counters->elapsed_ns = kept_ns;
}

static void recount_contention(struct sw_profile *profile)
{
    sw_contention_free(&profile->contention);
    profile->contention = sw_contention_of(profile);
}

bool sw_profile_clip(struct sw_profile *profile, const struct sw_selection *selection,
                     struct sw_error *error)
{
    if (profile->lacks_times)
        return sw_fail(error, "it does not say when its samples were taken, so no range of time "
                              "can be chosen from it");
    uint64_t length_ns = sw_profile_length_ns(profile);
    if (selection->from_ns >= length_ns)
        return sw_fail(error, "it ends after %.3f s, so nothing is left from %.9g s on",
                       (double)length_ns / 1e9, (double)selection->from_ns / 1e9);
    struct range range = {selection->from_ns, selection->to_ns ? selection->to_ns : UINT64_MAX};
    SW_VECTOR_KEEP(span, &profile->spans, clip_span(span, range));
    SW_VECTOR_KEEP(span, &profile->task_spans, clip_task_span(span, range));
    clip_memory(profile, range);
    sw_profile_clip_jit_logs(profile, range.from_ns, range.to_ns);
    clip_counters(&profile->counters, SW_MIN(range.to_ns, length_ns) - range.from_ns, length_ns);
    if (profile->start_unix_ns)
        profile->start_unix_ns += range.from_ns;
    recount_contention(profile);
    return true;
}
