#include "vm/cpython/elements.h"

#include <string.h>

enum {
    SET_TABLE_LIMIT = 1 << 20,
    FIRST_SET_RUN = 64,
};

bool sw_cpython_add_words(struct sw_cpython_heap *heap, uint64_t address, size_t count,
                          sw_cpython_objects *words)
{
    if (!count)
        return true;
    SW_VECTOR_RESERVE(words, words->count + count);
    uint64_t *added = words->items + words->count;
    struct sw_memory_range range = {address, added, count * SW_WORD_SIZE, 0};
    sw_memory_read_ranges(heap->memory, &range, 1);
    if (SW_WORD_SIZE < sizeof *added) /* widened in place, so from the end */
        for (size_t i = range.copied / SW_WORD_SIZE; i-- > 0;)
            added[i] = sw_load_word(range.buffer, i * SW_WORD_SIZE);
    words->count += range.copied / SW_WORD_SIZE;
    return range.copied == range.size;
}

/* What a removed element leaves behind. From 3.5 on its hash tells, and before that its name. */
static bool is_dummy(struct sw_cpython_heap *heap, uint64_t key)
{
    static const char name[] = "<dummy key>";
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    if (layout->major == 3 && layout->minor >= 5)
        return false;
    char text[sizeof name + 1];
    if (sw_cpython_text(heap, key, text, sizeof text))
        return !strcmp(text, name);
    return !strncmp(sw_cpython_type_name(heap, key).text, name, sizeof name - 1);
}

uint64_t sw_cpython_set_elements(struct sw_cpython_heap *heap, uint64_t set, size_t limit,
                                 sw_cpython_objects *elements)
{
    const __typeof__(heap->runtime->layout.set) *at = &heap->runtime->layout.set;
    uint64_t count = sw_cpython_word(heap, set, at->count);
    bool has_dummies = sw_cpython_word(heap, set, at->filled) != count;
    uint64_t table = sw_cpython_word(heap, set, at->table);
    uint64_t places = SW_MIN(sw_cpython_word(heap, set, at->mask) + 1, SET_TABLE_LIMIT);
    size_t wanted = SW_MIN(count, limit);
    uint64_t dummy = 0;
    sw_cpython_objects words = {0};
    bool is_readable = true;
    for (uint64_t done = 0, run = FIRST_SET_RUN; is_readable && wanted && done < places;
         done += run, run *= 2) {
        words.count = 0;
        is_readable = sw_cpython_add_words(heap, table + done * 2 * SW_WORD_SIZE,
                                           SW_MIN(run, places - done) * 2, &words);
        for (size_t i = 0; wanted && i + 1 < words.count; i += 2) {
            uint64_t key = words.items[i + at->key / SW_WORD_SIZE];
            if (!key || key == dummy || words.items[i + !at->key] == UINTPTR_MAX)
                continue;
            if (has_dummies && !dummy && is_dummy(heap, key)) {
                dummy = key;
                continue;
            }
            SW_VECTOR_PUSH(elements, key);
            wanted--;
        }
    }
    SW_VECTOR_FREE(&words);
    return count;
}

uint64_t sw_cpython_deque_elements(struct sw_cpython_heap *heap, uint64_t deque, size_t limit,
                                   sw_cpython_objects *elements)
{
    const __typeof__(heap->runtime->layout.deque) *at = &heap->runtime->layout.deque;
    uint64_t count = sw_cpython_word(heap, deque, at->count);
    uint64_t block = sw_cpython_word(heap, deque, at->first_block);
    uint64_t index = sw_cpython_word(heap, deque, at->first_index);
    for (size_t wanted = SW_MIN(count, limit); wanted && block && index < at->block_length;) {
        size_t run = SW_MIN(wanted, at->block_length - index);
        if (!sw_cpython_add_words(heap, block + at->block_items + index * SW_WORD_SIZE, run,
                                  elements))
            break;
        wanted -= run;
        index = 0;
        block = sw_cpython_word(heap, block + at->block_items,
                                (int64_t)at->block_length * SW_WORD_SIZE);
    }
    return count;
}

uint64_t sw_cpython_elements(struct sw_cpython_heap *heap, uint64_t container, size_t limit,
                             sw_cpython_objects *elements)
{
    const __typeof__(heap->runtime->layout.object) *at = &heap->runtime->layout.object;
    uint64_t flags = sw_cpython_flags_of(heap, container);
    if (flags & (SW_TYPE_TUPLE | SW_TYPE_LIST)) {
        uint64_t count = sw_cpython_word(heap, container, at->length);
        uint64_t array = flags & SW_TYPE_TUPLE ? container + at->items
                                               : sw_cpython_word(heap, container, at->list_items);
        sw_cpython_add_words(heap, array, SW_MIN(count, limit), elements);
        return count;
    }
    if (sw_cpython_is_a(heap, container, "set") || sw_cpython_is_a(heap, container, "frozenset"))
        return sw_cpython_set_elements(heap, container, limit, elements);
    if (sw_cpython_is_a(heap, container, "collections.deque"))
        return sw_cpython_deque_elements(heap, container, limit, elements);
    return 0;
}
