/* Sums that stop at the largest number, for counts and times that come from a file. */
#pragma once

#include <stdint.h>

static inline uint64_t sw_add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}
