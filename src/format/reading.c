#include "format/reading.h"

static void merge(sw_spans *spans, struct sw_map *merged, const struct sw_span *span)
{
    uint64_t key = ((uint64_t)span->thread * SW_STATE_COUNT + span->state) << 32 | span->stack;
    uint64_t number = sw_map_get(merged, key);
    struct sw_span *known = number ? &spans->items[number - 1] : NULL;
    if (known && span->count <= UINT32_MAX - known->count) {
        known->count += span->count;
        known->duration_ns += span->duration_ns;
        return;
    }
    SW_VECTOR_PUSH(spans, *span);
    sw_map_put(merged, key, spans->count);
}

void sw_reading_add_span(struct sw_reading *reading, const struct sw_span *span)
{
    if (reading->detail == SW_DETAIL_TOTALS)
        merge(&reading->profile->spans, &reading->merged, span);
    else
        SW_VECTOR_PUSH(&reading->profile->spans, *span);
}

/* Stalls stay apart: they are few, and it is their length that matters. */
void sw_reading_add_task_span(struct sw_reading *reading, const struct sw_span *span)
{
    if (reading->detail == SW_DETAIL_TOTALS && span->state != SW_ASYNC_STALLED)
        merge(&reading->profile->task_spans, &reading->merged_tasks, span);
    else
        SW_VECTOR_PUSH(&reading->profile->task_spans, *span);
}

void sw_reading_end(struct sw_reading *reading)
{
    sw_map_free(&reading->merged);
    sw_map_free(&reading->merged_tasks);
}
