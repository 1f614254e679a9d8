#include "base/map.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

uint64_t sw_hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = sw_hash_word(size);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = sw_hash_word(hash ^ word);
    }
    return hash;
}

static size_t find_slot(const struct sw_map *map, uint64_t key)
{
    size_t slot = sw_hash_word(key) & (map->capacity - 1);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

static void grow(struct sw_map *map)
{
    struct sw_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = sw_alloc(map->capacity, sizeof *map->entries);
    SW_MAP_EACH (entry, &old)
        map->entries[find_slot(map, entry->key)] = *entry;
    free(old.entries);
}

void sw_map_put(struct sw_map *map, uint64_t key, uint64_t value)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct sw_map_entry *entry = &map->entries[find_slot(map, key)];
    map->count += !entry->value;
    *entry = (struct sw_map_entry){key, value};
}

void sw_map_remove(struct sw_map *map, uint64_t key)
{
    if (!sw_map_get(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = find_slot(map, key);
    /* An entry that probed past the hole moves into it, so that no tombstone is needed. */
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
        size_t home = sw_hash_word(map->entries[slot].key);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void sw_map_free(struct sw_map *map)
{
    free(map->entries);
    *map = (struct sw_map){0};
}

struct sw_map_entry *sw_map_next(const struct sw_map *map, const struct sw_map_entry *previous)
{
    for (size_t slot = previous ? previous - map->entries + 1 : 0; slot < map->capacity; slot++)
        if (map->entries[slot].value)
            return &map->entries[slot];
    return NULL;
}
