#include "base/sort.h"

#include "base/alloc.h"

#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGIT_MASK = (1 << DIGIT_BITS) - 1,
};

static uint64_t key_of(const uint8_t *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

static void sort_by_digit(const uint8_t *from, uint8_t *to, size_t size, size_t item_size,
                          unsigned shift)
{
    size_t places[DIGIT_MASK + 2] = {0};
    for (size_t at = 0; at < size; at += item_size)
        places[(key_of(from + at) >> shift & DIGIT_MASK) + 1] += item_size;
    for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
        places[digit] += places[digit - 1];
    for (size_t at = 0; at < size; at += item_size) {
        size_t *place = &places[key_of(from + at) >> shift & DIGIT_MASK];
        memcpy(to + *place, from + at, item_size);
        *place += item_size;
    }
}

void sw_sort_by_key(void *items, size_t count, size_t item_size)
{
    uint8_t *from = items;
    size_t size = count * item_size;
    uint64_t varying_bits = 0;
    for (size_t at = 0; at < size; at += item_size)
        varying_bits |= key_of(from + at) ^ key_of(from);
    if (!varying_bits)
        return;
    SW_AUTO_FREE uint8_t *spare = sw_resize(NULL, count, item_size);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!(varying_bits >> shift & DIGIT_MASK))
            continue;
        uint8_t *to = from == items ? spare : items;
        sort_by_digit(from, to, size, item_size, shift);
        from = to;
    }
    if (from != items)
        memcpy(items, from, size);
}

size_t sw_sorted_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (key_of((const uint8_t *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
