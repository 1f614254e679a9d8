/* Products of two 64-bit numbers, also where the compiler has no 128-bit type. */
#pragma once

#include <stdint.h>

struct sw_product {
    uint64_t high, low;
};

static inline struct sw_product sw_multiply(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    return (struct sw_product){(uint64_t)((__uint128_t)a * b >> 64), a * b};
#else
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    uint64_t first = (a >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t second = (b >> 32) * a_low + (uint32_t)first;
    return (struct sw_product){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
#endif
}

/* (number * part + extra) / whole, rounded down. */
static inline uint64_t sw_scale_plus(uint64_t number, uint64_t part, uint64_t extra, uint64_t whole)
{
    struct sw_product sum = sw_multiply(number, part);
    sum.high += __builtin_add_overflow(sum.low, extra, &sum.low);
    if (!sum.high)
        return sum.low / whole;
    /* Long division, in which the quotient's bits take the place of the dividend's. */
    uint64_t rest = sum.high % whole;
    for (int bit = 0; bit < 64; bit++) {
        uint64_t carry = rest >> 63;
        rest = rest << 1 | sum.low >> 63;
        uint64_t fits = carry || rest >= whole;
        sum.low = sum.low << 1 | fits;
        rest -= fits ? whole : 0;
    }
    return sum.low;
}

/* Both give number * part / whole: rounded down, and to the nearest. */
static inline uint64_t sw_scale(uint64_t number, uint64_t part, uint64_t whole)
{
    return sw_scale_plus(number, part, 0, whole);
}

static inline uint64_t sw_scale_rounded(uint64_t number, uint64_t part, uint64_t whole)
{
    return sw_scale_plus(number, part, whole / 2, whole);
}
