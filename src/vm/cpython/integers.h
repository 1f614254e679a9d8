/* Reads a target's ints, of any size, and bools. */
#pragma once

#include "vm/cpython/types.h"

/* Where an int's magnitude is: least significant digit first. */
struct sw_cpython_digits {
    uint64_t address, count;
    unsigned size, bits; /* of a digit */
    bool is_negative;
};

/* False for anything else, 2.7's short ints included. */
bool sw_cpython_digits_find(struct sw_cpython_heap *heap, uint64_t object,
                            struct sw_cpython_digits *digits);

struct sw_cpython_whole {
    uint64_t high, low; /* the magnitude */
    bool is_negative;
};

/* Both are false if it is no int, or does not fit. */
bool sw_cpython_whole(struct sw_cpython_heap *heap, uint64_t object,
                      struct sw_cpython_whole *whole);
bool sw_cpython_int(struct sw_cpython_heap *heap, uint64_t object, int64_t *value);
