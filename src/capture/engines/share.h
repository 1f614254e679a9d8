/* The part of a thread's time that one sample stands for, where samples do not come with ticks. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>

struct sw_share {
    uint64_t duration_ns;
    uint32_t count; /* in periods as asked; may be zero */
};

/* Rounds a share to whole periods, and keeps the rest in `uncounted_ns` for the next. */
static inline struct sw_share sw_share_round(int64_t share_ns, uint64_t period_ns,
                                             int64_t *uncounted_ns)
{
    int64_t unit_ns = (int64_t)period_ns;
    *uncounted_ns += share_ns;
    int64_t count = SW_MAX((*uncounted_ns + unit_ns / 2) / unit_ns, 0);
    *uncounted_ns -= count * unit_ns;
    return (struct sw_share){(uint64_t)(count * unit_ns), (uint32_t)count};
}
