#include "base/arena.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 1024,
    LARGEST_BLOCK_SIZE = 64 * 1024
};

struct sw_arena_block {
    struct sw_arena_block *previous;
    _Alignas(8) char bytes[];
};

void *sw_arena_alloc(struct sw_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!arena->block || size > arena->size - arena->used) {
        size_t usual = SW_MIN(arena->size * 2 + FIRST_BLOCK_SIZE, LARGEST_BLOCK_SIZE);
        arena->size = SW_MAX(size, usual);
        struct sw_arena_block *block = sw_alloc(1, sizeof *block + arena->size);
        block->previous = arena->block;
        arena->block = block;
        arena->used = 0;
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

char *sw_arena_copy_text(struct sw_arena *arena, const char *text, size_t length)
{
    return memcpy(sw_arena_alloc(arena, length + 1), text, length);
}

void sw_arena_free(struct sw_arena *arena)
{
    while (arena->block) {
        struct sw_arena_block *previous = arena->block->previous;
        free(arena->block);
        arena->block = previous;
    }
    *arena = (struct sw_arena){0};
}
