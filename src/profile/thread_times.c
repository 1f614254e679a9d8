#include "profile/thread_times.h"

#include "base/text.h"
#include "profile/collector.h"
#include "profile/runtime.h"

static int compare_waits(const void *left, const void *right)
{
    const struct sw_gil_rivalry *a = left, *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return (a->holder > b->holder) - (a->holder < b->holder);
}

/* `numbers` has, for each thread of the profile, its index in `times` plus one, or 0. */
static void add_contention(struct sw_thread_times *times, const struct sw_contention *contention,
                           const uint32_t *numbers)
{
    SW_VECTOR_EACH (hold, &contention->holds) {
        if (!numbers[hold->thread])
            continue;
        struct sw_thread_time *time = &times->items[numbers[hold->thread] - 1];
        struct sw_span span = {.duration_ns = hold->duration_ns,
                               .count = SW_MIN(hold->samples, UINT32_MAX),
                               .thread = hold->thread,
                               .stack = hold->stack,
                               .state = hold->state};
        SW_VECTOR_PUSH(&time->contended_spans, span);
        sw_amount_add(&time->contended, sw_span_amount(&span));
    }
    SW_VECTOR_EACH (rivalry, &contention->rivalries)
        if (numbers[rivalry->waiter])
            SW_VECTOR_PUSH(&times->items[numbers[rivalry->waiter] - 1].waits, *rivalry);
    SW_VECTOR_EACH (time, times)
        if (time->waits.count)
            qsort(time->waits.items, time->waits.count, sizeof *time->waits.items, compare_waits);
}

struct sw_thread_times sw_thread_times_of(const struct sw_profile *profile)
{
    struct sw_thread_times times = {0};
    SW_AUTO_FREE uint32_t *numbers = sw_alloc(profile->threads.count, sizeof *numbers);
    SW_VECTOR_EACH (span, &profile->spans)
        numbers[span->thread] |= span->count != 0;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        if (!numbers[i])
            continue;
        SW_VECTOR_PUSH(&times,
                       (struct sw_thread_time){i, .process = profile->threads.items[i].process});
        numbers[i] = times.count;
    }
    if (!times.count)
        return times;
    SW_AUTO_FREE bool *collecting = sw_stacks_collecting(profile);
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!span->count)
            continue;
        struct sw_thread_time *time = &times.items[numbers[span->thread] - 1];
        sw_amount_add(&time->all, sw_span_amount(span));
        sw_amount_add(&time->states[span->state], sw_span_amount(span));
        if (collecting[span->stack] && sw_mode_counts(SW_MODE_CPU, span->state))
            sw_amount_add(&time->collecting, sw_span_amount(span));
    }
    add_contention(&times, &profile->contention, numbers);
    return times;
}

void sw_thread_times_free(struct sw_thread_times *times)
{
    SW_VECTOR_EACH (time, times) {
        SW_VECTOR_FREE(&time->contended_spans);
        SW_VECTOR_FREE(&time->waits);
    }
    SW_VECTOR_FREE(times);
}

struct sw_amount sw_thread_time_holding(const struct sw_thread_time *time)
{
    struct sw_amount holding = time->states[SW_STATE_GIL];
    sw_amount_add(&holding, time->states[SW_STATE_BLOCKED_WITH_GIL]);
    return holding;
}

bool sw_profile_is_free_threaded(const struct sw_profile *profile)
{
    return sw_runtime_is_free_threaded(sw_profile_runtime(profile));
}

char *sw_thread_title(const struct sw_profile *profile, uint32_t thread)
{
    const struct sw_profile_thread *row = &profile->threads.items[thread];
    SW_AUTO_FREE char *name = sw_text_printable(sw_strings_get(&profile->strings, row->name));
    if (!row->tid)
        return sw_copy_text(*name ? name : "[no thread given]");
    return *name ? sw_format_text("%s (%d)", name, row->tid)
                 : sw_format_text("thread %d", row->tid);
}
