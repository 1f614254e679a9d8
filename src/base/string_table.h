/* A string table: equal strings get one small number. A zeroed table is ready, and 0 is "". */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

struct sw_strings {
    SW_VECTOR(const char *) texts; /* string N is at N - 1 */
    struct sw_map by_hash;
    struct sw_arena arena;
};

/* The text ends at `length` or at its first NUL. */
uint32_t sw_strings_add_length(struct sw_strings *strings, const char *text, size_t length);

/* NULL counts as "". */
uint32_t sw_strings_add(struct sw_strings *strings, const char *text);

/* The text stays where it is until the table is freed. */
static inline const char *sw_strings_get(const struct sw_strings *strings, uint32_t id)
{
    return id ? strings->texts.items[id - 1] : "";
}

void sw_strings_free(struct sw_strings *strings);
