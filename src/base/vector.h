/* Growable arrays of any type. A zeroed vector is empty; growing moves its items. */
#pragma once

#include "base/alloc.h"

#include <stdlib.h>

#define SW_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `total` items in all. */
#define SW_VECTOR_RESERVE(vector, total)                                                           \
    ((vector)->capacity < (total)                                                                  \
         ? (void)((vector)->items = sw_vector_grow((vector)->items, &(vector)->capacity, (total),  \
                                                   sizeof(__typeof__(*(vector)->items))))          \
         : (void)0)

#define SW_VECTOR_PUSH(vector, ...)                                                                \
    do {                                                                                           \
        __typeof__(*(vector)->items) pushed_ = __VA_ARGS__;                                        \
        SW_VECTOR_RESERVE(vector, (vector)->count + 1);                                            \
        (vector)->items[(vector)->count++] = pushed_;                                              \
    } while (0)

#define SW_VECTOR_EACH(item, vector)                                                               \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                   \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Drops each `item` for which the condition is false. */
#define SW_VECTOR_KEEP(item, vector, condition)                                                    \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        SW_VECTOR_EACH (item, vector)                                                              \
            if (condition)                                                                         \
                (vector)->items[kept_++] = *(item);                                                \
        (vector)->count = kept_;                                                                   \
    } while (0)

#define SW_VECTOR_FREE(vector)                                                                     \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

static inline void *sw_vector_grow(void *items, size_t *capacity, size_t total, size_t item_size)
{
    *capacity = SW_MAX(total, *capacity + *capacity / 2 + 8);
    return sw_resize(items, *capacity, item_size);
}
