#include "profile/await_chains.h"

/* By stack: the same frames under the marker. */
static uint32_t *put_under_marker(struct sw_profile *profile)
{
    size_t count = profile->stacks.count;
    uint32_t *becomes = sw_alloc(count + 1, sizeof *becomes);
    SW_AUTO_FREE bool *used = sw_alloc(count + 1, sizeof *used);
    SW_VECTOR_EACH (span, &profile->task_spans)
        used[span->stack] |= span->state == SW_ASYNC_WAITING;
    for (size_t i = count; i; i--)
        used[profile->stacks.items[i - 1].caller] |= used[i];
    becomes[0] = sw_profile_stack(profile, 0, sw_profile_marker(profile, SW_MARKER_AWAITING));
    for (size_t i = 1; i <= count; i++) {
        struct sw_stack stack = profile->stacks.items[i - 1];
        if (used[i])
            becomes[i] = sw_profile_stack(profile, becomes[stack.caller], stack.frame);
    }
    return becomes;
}

static uint32_t add_thread_for(struct sw_profile *profile, uint32_t index)
{
    struct sw_profile_thread loop = profile->threads.items[index];
    SW_AUTO_FREE char *name =
        loop.name ? sw_format_text("tasks of %s", sw_strings_get(&profile->strings, loop.name))
                  : sw_format_text("tasks of thread %d", loop.tid);
    SW_VECTOR_PUSH(
        &profile->threads,
        (struct sw_profile_thread){loop.process, 0, sw_strings_add(&profile->strings, name)});
    return profile->threads.count - 1;
}

static void lay_end_to_end(struct sw_profile *profile, size_t first)
{
    SW_AUTO_FREE uint64_t *ends_ns = sw_alloc(profile->threads.count, sizeof *ends_ns);
    for (size_t i = first; i < profile->spans.count; i++) {
        struct sw_span *span = &profile->spans.items[i];
        span->time_ns = ends_ns[span->thread];
        ends_ns[span->thread] = sw_span_end(span);
    }
}

void sw_profile_show_await_chains(struct sw_profile *profile)
{
    if (!sw_profile_has_await_chains(profile))
        return;
    SW_AUTO_FREE uint32_t *stacks = put_under_marker(profile);
    SW_AUTO_FREE uint32_t *threads = sw_alloc(profile->threads.count, sizeof *threads);
    struct sw_map summed = {0};
    size_t first = profile->spans.count;
    SW_VECTOR_EACH (span, &profile->task_spans) {
        if (span->state != SW_ASYNC_WAITING)
            continue;
        if (!threads[span->thread])
            threads[span->thread] = add_thread_for(profile, span->thread);
        struct sw_span moved = {0,
                                span->duration_ns,
                                span->count,
                                threads[span->thread],
                                stacks[span->stack],
                                SW_STATE_UNKNOWN};
        sw_spans_add_up(&profile->spans, &summed, &moved);
    }
    sw_map_free(&summed);
    lay_end_to_end(profile, first);
    SW_VECTOR_KEEP(span, &profile->task_spans, span->state != SW_ASYNC_WAITING);
}

bool sw_profile_has_await_chains(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (span, &profile->task_spans)
        if (span->state == SW_ASYNC_WAITING)
            return true;
    return false;
}
