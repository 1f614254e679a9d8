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

typedef SW_VECTOR(uint8_t) byte_vector;

static void write_number(byte_vector *output, uint32_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        SW_VECTOR_PUSH(output, (uint8_t)(number >> 8 * i));
}

static void write_text(byte_vector *output, const char *text)
{
    write_number(output, strlen(text), 4);
    for (; *text; text++)
        SW_VECTOR_PUSH(output, (uint8_t)*text);
}

static void write_line(byte_vector *output, uint32_t line, const char *text)
{
    unsigned indent = 0;
    for (; (*text == ' ' || *text == '\t') && indent + TAB_WIDTH <= UINT8_MAX; text++)
        indent += *text == ' ' ? 1 : TAB_WIDTH;
    write_number(output, line, 2);
    write_number(output, indent, 1);
    write_text(output, text);
}

uint8_t *sw_jit_source_records(const struct sw_jit_forest *forest, size_t *size)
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
    byte_vector records = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t file = added.items[first].key >> 32;
        while (end < count && added.items[end].key >> 32 == file)
            end++;
        write_number(&records, SW_JIT_MARK_SOURCE, 1);
        write_text(&records, sw_jit_text(forest, file));
        write_number(&records, end - first, 2);
        for (size_t i = first; i < end; i++)
            write_line(&records, (uint32_t)added.items[i].key,
                       sw_jit_text(forest, added.items[i].text));
    }
    SW_VECTOR_FREE(&added);
    *size = records.count;
    return records.items;
}
