/* Sorting by address or any other number, in linear time. */
#pragma once

#include <stddef.h>

/* Each item begins with its uint64_t key. Items with equal keys keep their order. */
void sw_sort_by_key(void *items, size_t count, size_t item_size);

#define SW_VECTOR_SORT_BY(vector, key)                                                             \
    do {                                                                                           \
        _Static_assert(offsetof(__typeof__(*(vector)->items), key) == 0 &&                         \
                           sizeof((vector)->items->key) == 8,                                      \
                       "an item must begin with its key");                                         \
        sw_sort_by_key((vector)->items, (vector)->count, sizeof *(vector)->items);                 \
    } while (0)
