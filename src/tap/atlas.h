/* Unwind rows for all the code of this process, made beforehand so that a handler can unwind.
 *
 * An atlas never changes, and points into no library, so one that is unloaded cannot make it fault.
 * Whether a chart still fits shows in its fingerprint. See capture/engines/handler_tables.h. */
#pragma once

#include "walk/unwind_step.h"

enum {
    SW_CHART_MARK_LIMIT = 256
};

/* It lasts up to the next. Both offsets are from the chart's start. */
struct sw_chart_stretch {
    uint32_t offset, function_offset;
    uint32_t row;
};

/* One executable mapping. Generated code has no stretches. */
struct sw_chart {
    uint64_t start, end;
    struct sw_chart_stretch *stretches;
    size_t stretch_count;
    struct sw_unwind_row *rows;
    uint64_t mark_address;
    size_t mark_size;
    uint8_t mark[SW_CHART_MARK_LIMIT];
};

struct sw_atlas {
    size_t count;
    struct sw_chart *charts[]; /* by address */
};

static inline struct sw_chart *sw_atlas_chart(const struct sw_atlas *atlas, uint64_t address)
{
    for (size_t low = 0, high = atlas ? atlas->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address < atlas->charts[middle]->start)
            high = middle;
        else if (address >= atlas->charts[middle]->end)
            low = middle + 1;
        else
            return atlas->charts[middle];
    }
    return NULL;
}

static inline const struct sw_chart_stretch *sw_chart_stretch(const struct sw_chart *chart,
                                                              uint64_t address)
{
    size_t low = 0;
    for (size_t high = chart->stretch_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (chart->stretches[middle].offset <= address - chart->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &chart->stretches[low - 1] : NULL;
}
