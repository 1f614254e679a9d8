/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct sw_arena {
    struct sw_arena_block *block;
    size_t used, size;
};

/* Zeroed, and aligned to 8 bytes. */
void *sw_arena_alloc(struct sw_arena *arena, size_t size);

/* Copies `length` bytes and adds a NUL. */
char *sw_arena_copy_text(struct sw_arena *arena, const char *text, size_t length);

void sw_arena_free(struct sw_arena *arena);
