#include "walk/recipe.h"

#include "base/alloc.h"
#include "base/map.h"
#include "walk/cpython_frames.h"

#include <stdatomic.h>

enum {
    /* Of a code object's parts, whatever lies beyond these is read later, from the process. */
    STRING_START = 384,
    TABLE_LIMIT = 8192,
    NAME_WORDS = 8,
};

struct visit {
    struct sw_cpython_walk walk;
    struct sw_seen_code *seen;
    uint64_t last_code;
};

static void touch(struct sw_reader *reader, uint64_t address, size_t size)
{
    sw_read(reader, address, NULL, size);
}

/* An object that ends in `length` items. */
static void touch_items(const struct sw_cpython_walk *walk, uint64_t object, size_t head_size,
                        size_t item_size)
{
    sw_word length;
    if (sw_read(walk->reader, object + walk->layout->object.length, &length, sizeof length))
        touch(walk->reader, object, head_size + SW_MIN(length * item_size, TABLE_LIMIT) + 1);
}

/* Before code objects have version numbers, two that follow each other at one address can differ
 * in nothing but the letters of their names. And a recorder that has lost a code object's first
 * copy must not take its successor's name for it. */
static uint64_t hash_name(const struct sw_cpython_walk *walk, uint64_t name)
{
    const struct sw_cpython_layout *layout = walk->layout;
    sw_word length = 0;
    uint64_t letters[NAME_WORDS] = {0};
    sw_read(walk->reader, name + layout->object.length, &length, sizeof length);
    name += layout->text.ascii_size ? layout->text.ascii_size : layout->object.bytes;
    sw_read(walk->reader, name, letters, SW_MIN(length + 1, sizeof letters));
    uint64_t hash = length;
    for (size_t i = 0; i < NAME_WORDS; i++)
        hash = sw_hash_word(hash ^ letters[i]);
    return hash;
}

/* A code object may be freed before anybody asks for its name, so a new one is copied at once. */
static bool visit_code(struct sw_cpython_walk *walk, struct sw_cpython_frame *frame)
{
    struct visit *visit = (struct visit *)walk;
    const __typeof__(walk->layout->code) *at = &walk->layout->code;
    uint8_t header[SW_CPYTHON_STRUCT_LIMIT + 8];
    if (frame->code == visit->last_code)
        return true;
    visit->last_code = frame->code;
    if (!sw_read(walk->reader, frame->code, header, at->size))
        return false;
    uint64_t name = sw_load_word(header, at->name);
    uint64_t file = sw_load_word(header, at->file);
    uint64_t table = sw_load_word(header, at->line_table);
    uint64_t mark = sw_hash_word(sw_hash_word(frame->code ^ name << 16) ^ table ^ file << 16);
    mark += (at->version ? (uint32_t)sw_load_int(header, at->version) : 0) + hash_name(walk, name);
    _Atomic uint64_t *known = &visit->seen->marks[sw_hash_word(frame->code) % SW_SEEN_CODE_COUNT];
    if (atomic_load_explicit(known, memory_order_relaxed) == mark)
        return true;
    atomic_store_explicit(known, mark, memory_order_relaxed);
    touch(walk->reader, name, STRING_START);
    touch(walk->reader, file, STRING_START);
    touch_items(walk, table, walk->layout->object.bytes, 1);
    if (at->bytecode)
        touch_items(walk, frame->code, at->bytecode, 2);
    return true;
}

void sw_recipe_follow(const struct sw_recipe *recipe, struct sw_reader *reader,
                      struct sw_seen_code *seen)
{
    struct sw_vm_frame frames[2];
    struct sw_vm_stack stack = {.frames = frames, .capacity = SW_COUNT(frames)};
    uint32_t kind = atomic_load_explicit(&recipe->kind, memory_order_acquire);
    if (kind == SW_RECIPE_PYPY)
        sw_pypy_walk(&recipe->pypy.layout, reader, reader, &recipe->pypy.thread, &stack);
    if (kind != SW_RECIPE_CPYTHON)
        return;
    for (size_t i = 0; i < SW_RECIPE_WORDS; i++)
        if (recipe->words[i])
            touch(reader, recipe->words[i], SW_WORD_SIZE);
    struct visit visit = {{&recipe->layout, reader, &stack, .inspect = visit_code}, seen, 0};
    for (size_t i = 0; i < SW_RECIPE_ROOTS; i++) {
        struct sw_cpython_state state;
        if (sw_cpython_read_state(&recipe->layout, reader, recipe->roots[i], &state))
            sw_cpython_walk_state(&visit.walk, &state);
    }
}
