/* Keeps the texts of operations, which are most of a log. A text comes back soon or never, so only
 * recent ones are shared: that needs a table which fits the processor's cache. */
#pragma once

#include "base/string_table.h"

#include <string.h>

/* A zeroed one is ready. */
struct sw_jit_recent {
    struct {
        const char *text;
        uint32_t size, string;
    } slots[2048];
};

/* Of its size, and a word each of its start, its middle and its end. */
static inline uint64_t sw_jit_recent_hash(const char *text, size_t size)
{
    uint64_t words[3] = {0};
    if (size < sizeof *words) {
        for (size_t i = 0; i < size; i++)
            words[0] = words[0] << 8 | (uint8_t)text[i];
        return sw_hash_word(words[0]);
    }
    for (size_t i = 0; i < SW_COUNT(words); i++)
        memcpy(&words[i], text + (size - sizeof *words) * i / 2, sizeof *words);
    return sw_hash_word(words[0] + 3 * words[1] + 5 * words[2] + size);
}

/* Returns a string that `strings` holds, though it cannot be looked up there. */
static inline uint32_t sw_jit_recent_add(struct sw_jit_recent *recent, struct sw_strings *strings,
                                         const char *text, size_t size)
{
    if (!size)
        return 0;
    __typeof__(*recent->slots) *slot =
        &recent->slots[sw_jit_recent_hash(text, size) % SW_COUNT(recent->slots)];
    if (slot->size != size || memcmp(slot->text, text, size) != 0) {
        slot->text = sw_arena_copy_text(&strings->arena, text, size);
        SW_VECTOR_PUSH(&strings->texts, slot->text);
        slot->size = size;
        slot->string = strings->texts.count;
    }
    return slot->string;
}
