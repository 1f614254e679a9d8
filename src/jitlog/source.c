#include "jitlog/source.h"

#include "base/sort.h"
#include "jitlog/index.h"
#include "jitlog/marks.h"

#include <string.h>

enum {
    TAB_WIDTH = 8 /* as the jitlog package counts it */
};

const char *sw_jit_source_line(const struct sw_jit_forest *forest, uint32_t file, uint32_t line)
{
    const struct sw_jit_index *index = forest->index;
    size_t found = index ? sw_map_get(&index->by_line, (uint64_t)file << 32 | line) : 0;
    return found ? sw_jit_text(forest, index->sources.items[found - 1].text) : NULL;
}

void sw_jit_source_add(struct sw_jit_forest *forest, uint32_t file, uint32_t line, const char *text,
                       size_t length)
{
    struct sw_jit_index *index = forest->index;
    uint64_t key = (uint64_t)file << 32 | line;
    if (!index || sw_map_get(&index->by_line, key))
        return;
    SW_VECTOR_PUSH(
        &index->sources,
        (struct sw_jit_source){key, sw_strings_add_length(&forest->strings, text, length)});
    sw_map_put(&index->by_line, key, index->sources.count);
}

static void write_number(struct sw_output *output, uint32_t number, size_t size)
{
    const uint8_t bytes[] = {number, number >> 8, number >> 16, number >> 24};
    sw_output_bytes(output, bytes, size);
}

static void write_text(struct sw_output *output, const char *text)
{
    write_number(output, strlen(text), 4);
    sw_output_text(output, text);
}

static void write_line(struct sw_output *output, uint32_t line, const char *text)
{
    unsigned indent = 0;
    for (; (*text == ' ' || *text == '\t') && indent + TAB_WIDTH <= UINT8_MAX; text++)
        indent += *text == ' ' ? 1 : TAB_WIDTH;
    write_number(output, line, 2);
    write_number(output, indent, 1);
    write_text(output, text);
}

size_t sw_jit_source_write(const struct sw_jit_forest *forest, struct sw_output *output)
{
    const struct sw_jit_index *index = forest->index;
    SW_VECTOR(struct sw_jit_source) added = {0};
    for (size_t i = index->logged_sources; i < index->sources.count; i++) {
        uint32_t line = (uint32_t)index->sources.items[i].key;
        if (line && line <= UINT16_MAX) /* a record has no room for more */
            SW_VECTOR_PUSH(&added, index->sources.items[i]);
    }
    SW_VECTOR_SORT_BY(&added, key);
    size_t count = added.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t file = added.items[first].key >> 32;
        while (end < count && added.items[end].key >> 32 == file)
            end++;
        write_number(output, SW_JIT_MARK_SOURCE, 1);
        write_text(output, sw_jit_text(forest, file));
        write_number(output, end - first, 2);
        for (size_t i = first; i < end; i++)
            write_line(output, (uint32_t)added.items[i].key,
                       sw_jit_text(forest, added.items[i].text));
    }
    SW_VECTOR_FREE(&added);
    return count;
}
