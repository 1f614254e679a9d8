#include "base/string_table.h"

#include <string.h>

uint32_t sw_strings_add_length(struct sw_strings *strings, const char *text, size_t length)
{
    length = length ? strnlen(text, length) : 0;
    if (!length)
        return 0;
    uint64_t key = sw_hash_bytes(text, length);
    for (uint32_t id; (id = sw_map_get(&strings->by_hash, key)); key++) {
        const char *known = sw_strings_get(strings, id);
        if (strncmp(known, text, length) == 0 && !known[length])
            return id;
    }
    SW_VECTOR_PUSH(&strings->texts, sw_arena_copy_text(&strings->arena, text, length));
    sw_map_put(&strings->by_hash, key, strings->texts.count);
    return strings->texts.count;
}

uint32_t sw_strings_add(struct sw_strings *strings, const char *text)
{
    return text ? sw_strings_add_length(strings, text, strlen(text)) : 0;
}

void sw_strings_free(struct sw_strings *strings)
{
    SW_VECTOR_FREE(&strings->texts);
    sw_map_free(&strings->by_hash);
    sw_arena_free(&strings->arena);
}
