/* Sorting by address or any other number, in linear time, and searching what is so sorted.
 *
 * Each item begins with its uint64_t key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Items with equal keys keep their order. */
void sw_sort_by_key(void *items, size_t count, size_t item_size);

/* How many items have a key that is at most `key`. */
size_t sw_sorted_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key);

#define SW_ASSERT_IS_KEY(vector, key)                                                              \
    _Static_assert(offsetof(__typeof__(*(vector)->items), key) == 0 &&                             \
                       sizeof((vector)->items->key) == 8,                                          \
                   "an item must begin with its key")

#define SW_VECTOR_SORT_BY(vector, key)                                                             \
    do {                                                                                           \
        SW_ASSERT_IS_KEY(vector, key);                                                             \
        sw_sort_by_key((vector)->items, (vector)->count, sizeof *(vector)->items);                 \
    } while (0)

#define SW_VECTOR_COUNT_UP_TO(vector, key, value)                                                  \
    ({                                                                                             \
        SW_ASSERT_IS_KEY(vector, key);                                                             \
        sw_sorted_count_up_to((vector)->items, (vector)->count, sizeof *(vector)->items, value);   \
    })
