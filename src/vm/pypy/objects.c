#include "vm/pypy/objects.h"

#include "base/vector.h"

#include <string.h>

enum {
    ENTRY_LIMIT = 1 << 16,
    GLOBAL_LIMIT = 1024,
    ATTRIBUTE_LIMIT = 256,
};

struct entry {
    uint64_t key, value;
};

char *sw_pypy_read_string(const struct sw_pypy_build *build, struct sw_reader *reader,
                          uint64_t string, size_t limit, size_t *size)
{
    uint64_t head[SW_PYPY_STRING_BYTES / SW_PYPY_WORD];
    if (!sw_read(reader, string, head, sizeof head) || (uint32_t)head[0] != build->string_type)
        return NULL;
    size_t length = SW_MIN(head[SW_PYPY_STRING_LENGTH / SW_PYPY_WORD], limit);
    char *bytes = sw_alloc(length + 1, 1);
    if (size)
        *size = length;
    if (!length || sw_read(reader, string + SW_PYPY_STRING_BYTES, bytes, length))
        return bytes;
    free(bytes);
    return NULL;
}

/* The caller frees them. */
static struct entry *read_entries(const struct sw_pypy_build *build, struct sw_reader *reader,
                                  uint64_t table, size_t *count)
{
    uint64_t used = table ? sw_pypy_word(reader, table + build->table.used) : 0;
    *count = 0;
    if (!used || used > ENTRY_LIMIT)
        return NULL;
    struct entry *entries = sw_alloc(used, sizeof *entries);
    uint64_t array = sw_pypy_word(reader, table + build->table.entries);
    if (sw_read(reader, array + SW_PYPY_ARRAY_ITEMS, entries, used * sizeof *entries))
        *count = used;
    return entries;
}

/* An entry that was deleted keeps its key, but comes before any that took its place. */
uint64_t sw_pypy_table_get(const struct sw_pypy_build *build, struct sw_reader *reader,
                           uint64_t table, uint64_t key)
{
    size_t count;
    SW_AUTO_FREE struct entry *entries = read_entries(build, reader, table, &count);
    while (count-- > 0)
        if (entries[count].key == key)
            return entries[count].value;
    return 0;
}

static uint64_t table_of(const struct sw_pypy_build *build, struct sw_reader *reader, uint64_t dict)
{
    return dict ? sw_pypy_word(reader, dict + build->table.of_object) : 0;
}

uint64_t sw_pypy_dict_get(const struct sw_pypy_build *build, struct sw_reader *reader,
                          uint64_t dict, uint64_t key)
{
    return sw_pypy_table_get(build, reader, table_of(build, reader, dict), key);
}

static bool says(const struct sw_pypy_build *build, struct sw_reader *reader, uint64_t string,
                 const char *text)
{
    SW_AUTO_FREE char *found = sw_pypy_read_string(build, reader, string, strlen(text) + 1, NULL);
    return found && strcmp(found, text) == 0;
}

uint64_t sw_pypy_global(const struct sw_pypy_build *build, struct sw_reader *reader,
                        uint64_t globals, const char *name)
{
    size_t count;
    SW_AUTO_FREE struct entry *entries =
        read_entries(build, reader, table_of(build, reader, globals), &count);
    for (size_t i = SW_MIN(count, GLOBAL_LIMIT); i-- > 0;) {
        if (!says(build, reader, entries[i].key, name))
            continue;
        uint64_t value = entries[i].value; /* one that has been assigned twice is in a cell */
        return sw_pypy_is_a(reader, value, build->cell.type)
                   ? sw_pypy_word(reader, value + build->cell.value)
                   : value;
    }
    return 0;
}

/* An instance has room for a few values. With more, the last of those is an array of the rest. */
static uint64_t value_at(const struct sw_pypy_build *build, struct sw_reader *reader,
                         uint64_t object, uint64_t index)
{
    uint64_t last = build->instance.value_count - 1;
    uint64_t value =
        sw_pypy_word(reader, object + build->instance.values + SW_MIN(index, last) * SW_PYPY_WORD);
    if (index < last || (index == last && sw_pypy_is_a(reader, value, build->text_object.type)))
        return value;
    return sw_pypy_word(reader, value + SW_PYPY_ARRAY_ITEMS + (index - last) * SW_PYPY_WORD);
}

char *sw_pypy_text_attribute(const struct sw_pypy_build *build, struct sw_reader *reader,
                             uint64_t object, const char *name, size_t limit)
{
    if (!sw_pypy_is_a(reader, object, build->instance.type))
        return NULL;
    uint64_t map = sw_pypy_word(reader, object + build->instance.map);
    for (int i = 0; i < ATTRIBUTE_LIMIT; i++) {
        bool is_plain = sw_pypy_is_a(reader, map, build->attribute.type);
        if (!is_plain && !sw_pypy_is_a(reader, map, build->attribute.unboxed_type))
            break;
        if (is_plain &&
            says(build, reader, sw_pypy_word(reader, map + build->attribute.name), name)) {
            uint64_t value =
                value_at(build, reader, object, sw_pypy_word(reader, map + build->attribute.index));
            if (!sw_pypy_is_a(reader, value, build->text_object.type))
                break;
            uint64_t bytes = sw_pypy_word(reader, value + build->text_object.bytes);
            return sw_pypy_read_string(build, reader, bytes, limit, NULL);
        }
        map = sw_pypy_word(reader, map + build->attribute.back);
    }
    return NULL;
}
