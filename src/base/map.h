/* A hash map from 64-bit keys to nonzero 64-bit values. A zeroed map is empty. */
#pragma once

#include "base/product.h"

#include <stddef.h>
#include <stdint.h>

struct sw_map_entry {
    uint64_t key, value;
};

struct sw_map {
    struct sw_map_entry *entries;
    size_t count, capacity;
};

static inline uint64_t sw_hash_word(uint64_t word)
{
    struct sw_product product = sw_multiply(word ^ 0x2d358dccaa6c78a5U, 0x9e3779b97f4a7c15U);
    return product.low ^ product.high;
}

uint64_t sw_hash_bytes(const void *bytes, size_t size);

/* Returns 0 for a key that is absent. */
static inline uint64_t sw_map_get(const struct sw_map *map, uint64_t key)
{
    if (!map->capacity)
        return 0;
    for (size_t slot = sw_hash_word(key);; slot++) {
        const struct sw_map_entry *entry = &map->entries[slot & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry->value;
    }
}

static inline void *sw_map_get_pointer(const struct sw_map *map, uint64_t key)
{
    return (void *)(uintptr_t)sw_map_get(map, key);
}

void sw_map_put(struct sw_map *map, uint64_t key, uint64_t value);
void sw_map_remove(struct sw_map *map, uint64_t key);
void sw_map_free(struct sw_map *map); /* leaves it empty and usable */

/* The map must not change during the loop. */
#define SW_MAP_EACH(entry, map)                                                                    \
    for (struct sw_map_entry * (entry) = sw_map_next(map, NULL); entry;                            \
         (entry) = sw_map_next(map, entry))

struct sw_map_entry *sw_map_next(const struct sw_map *map, const struct sw_map_entry *previous);
