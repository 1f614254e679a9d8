/* Who held the GIL while others waited for it: what totals alone cannot tell. It is added up while
 * spans pass, so its size follows the number of different stacks and not the length of time. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* A thread's time holding the GIL, in one stack and state, during which another waited. */
struct sw_gil_hold {
    uint64_t duration_ns, samples;
    uint32_t thread, stack, state;
};

/* The time that one thread waited while another held it. */
struct sw_gil_rivalry {
    uint64_t duration_ns;
    uint32_t holder, waiter;
};

/* A zeroed one is empty. */
struct sw_contention {
    SW_VECTOR(struct sw_gil_hold) holds;
    SW_VECTOR(struct sw_gil_rivalry) rivalries;
};

static inline void sw_contention_free(struct sw_contention *contention)
{
    SW_VECTOR_FREE(&contention->holds);
    SW_VECTOR_FREE(&contention->rivalries);
}
