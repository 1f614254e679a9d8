#include "vm/cpython/objects.h"

#include "walk/cpython_frames.h"

enum {
    ENTRY_LIMIT = 1 << 18,
    SHORT_RUN = 64, /* entries in the first read, when only some are wanted */
    FIRST_KEY_RUN = 16,
    LONGEST_KEY_RUN = 4096,
    GENERAL_KEYS = 0,
};

/* An array of entries that end with a key and a value. */
struct entries {
    uint64_t address, count;
    bool has_hash;
};

static struct entries entries_of(struct sw_cpython_heap *heap, uint64_t keys)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint8_t header[SW_CPYTHON_STRUCT_LIMIT];
    if (!keys || !sw_read(&heap->memory->reader, keys, header, layout->dict.table))
        return (struct entries){0};
    uint64_t table = keys + layout->dict.table;
    uint64_t slots = sw_load_word(header, layout->dict.slots);
    uint64_t used = sw_load_word(header, layout->dict.used);
    if (layout->dicts == SW_DICT_KEYS)
        return (struct entries){table, slots, true};
    if (layout->dicts == SW_DICT_ORDERED) {
        uint64_t index_size = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
        return (struct entries){table + slots * index_size, used, true};
    }
    return (struct entries){table + (UINT64_C(1) << (header[layout->dict.index_bytes] & 63)), used,
                            header[layout->dict.kind] == GENERAL_KEYS};
}

static bool add_item(struct sw_cpython_items *items, struct sw_cpython_item item)
{
    if (!item.key || !item.value)
        return true;
    if (items->limit && items->all.count >= items->limit) {
        items->has_more = true;
        return false;
    }
    SW_VECTOR_PUSH(&items->all, item);
    return true;
}

/* Adds all of the entries, or those that `order` lists. `values` is the array that holds the values
 * where the keys are shared. Returns whether to go on. */
static bool add_run(struct sw_cpython_heap *heap, struct entries entries, uint64_t values,
                    const uint8_t *order, size_t order_count, struct sw_cpython_items *items)
{
    size_t words = entries.has_hash ? 3 : 2;
    SW_AUTO_FREE sw_word *table = sw_alloc(entries.count + 1, (words + 1) * SW_WORD_SIZE);
    sw_word *own = table + entries.count * words;
    struct sw_memory_range ranges[] = {
        {entries.address, table, entries.count * words * SW_WORD_SIZE, 0},
        {values + heap->runtime->layout.dict.first_value, own, entries.count * SW_WORD_SIZE, 0},
    };
    sw_memory_read_ranges(heap->memory, ranges, values ? 2 : 1);
    for (size_t step = 0; step < (order ? order_count : entries.count); step++) {
        size_t i = order ? order[step] : step;
        if (i >= entries.count)
            continue;
        const sw_word *entry = table + i * words;
        struct sw_cpython_item item = {
            entries.has_hash ? entry[0] : 0, entry[words - 2], values ? own[i] : entry[words - 1],
            entries.address + i * words * SW_WORD_SIZE,
            values ? ranges[1].address + i * SW_WORD_SIZE
                   : entries.address + (i + 1) * words * SW_WORD_SIZE - SW_WORD_SIZE};
        if (!add_item(items, item))
            return false;
    }
    items->has_more |= ranges[0].copied < ranges[0].size;
    return ranges[0].copied == ranges[0].size;
}

/* From 3.11 on, instances that share keys each note the order in which they got their values. */
static size_t read_order(struct sw_cpython_heap *heap, uint64_t values, uint8_t order[UINT8_MAX])
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    struct sw_reader *reader = &heap->memory->reader;
    if (layout->values == SW_VALUES_INLINE) {
        struct {
            uint8_t capacity, count, is_embedded, is_valid;
        } head;
        if (!sw_read(reader, values, &head, sizeof head) || (head.is_embedded && !head.is_valid))
            return 0;
        uint64_t end = values + layout->dict.first_value + head.capacity * SW_WORD_SIZE;
        return sw_read(reader, end, order, head.count) ? head.count : 0;
    }
    uint8_t count;
    uint8_t backwards[UINT8_MAX];
    if (!sw_read(reader, values - 2, &count, 1) ||
        !sw_read(reader, values - 2 - count, backwards, count))
        return 0;
    for (size_t i = 0; i < count; i++)
        order[i] = backwards[count - 1 - i];
    return count;
}

static void add_items(struct sw_cpython_heap *heap, struct entries entries, uint64_t values,
                      struct sw_cpython_items *items)
{
    if (values && heap->runtime->layout.dicts == SW_DICT_PACKED) {
        uint8_t order[UINT8_MAX];
        size_t count = read_order(heap, values, order);
        entries.count = SW_MIN(entries.count, UINT8_MAX);
        add_run(heap, entries, values, order, count, items);
        return;
    }
    items->has_more |= entries.count > ENTRY_LIMIT;
    uint64_t left = SW_MIN(entries.count, ENTRY_LIMIT);
    for (uint64_t run = items->limit ? SHORT_RUN : ENTRY_LIMIT; left; run *= 2) {
        entries.count = SW_MIN(left, run);
        if (!add_run(heap, entries, values, NULL, 0, items))
            return;
        left -= entries.count;
        entries.address += entries.count * (entries.has_hash ? 3 : 2) * SW_WORD_SIZE;
        values += values ? entries.count * SW_WORD_SIZE : 0;
    }
}

void sw_cpython_table_items(struct sw_cpython_heap *heap, uint64_t dict,
                            struct sw_cpython_items *items)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint64_t keys = sw_cpython_word(heap, dict, layout->dict.keys);
    if (layout->dicts == SW_DICT_TABLE) {
        uint64_t mask = sw_cpython_word(heap, dict, layout->dict.slots);
        add_items(heap, (struct entries){keys, mask + 1, true}, 0, items);
    } else {
        add_items(heap, entries_of(heap, keys), sw_cpython_word(heap, dict, layout->dict.values),
                  items);
    }
}

void sw_cpython_dict_items(struct sw_cpython_heap *heap, uint64_t dict,
                           struct sw_cpython_items *items)
{
    if (sw_cpython_flags_of(heap, dict) & SW_TYPE_DICT)
        sw_cpython_table_items(heap, dict, items);
}

void sw_cpython_index_fill(struct sw_cpython_heap *heap, uint64_t dict,
                           struct sw_cpython_index *index)
{
    sw_cpython_index_free(index);
    *index = (struct sw_cpython_index){
        .dict = dict, .keys = sw_cpython_word(heap, dict, heap->runtime->layout.dict.keys)};
    sw_cpython_dict_items(heap, dict, &index->items);
    for (size_t i = 0; i < index->items.all.count; i++)
        if (index->items.all.items[i].hash)
            sw_map_put(&index->by_hash, index->items.all.items[i].hash, i + 1);
}

uint64_t sw_cpython_index_get(struct sw_cpython_heap *heap, const struct sw_cpython_index *index,
                              uint64_t hash)
{
    size_t number = hash ? sw_map_get(&index->by_hash, hash) : 0;
    struct {
        sw_word hash, key, value;
    } entry;
    if (!number ||
        sw_cpython_word(heap, index->dict, heap->runtime->layout.dict.keys) != index->keys ||
        !sw_read(&heap->memory->reader, index->items.all.items[number - 1].entry, &entry,
                 sizeof entry))
        return 0;
    return entry.hash == hash ? entry.value : 0;
}

void sw_cpython_index_free(struct sw_cpython_index *index)
{
    SW_VECTOR_FREE(&index->items.all);
    sw_map_free(&index->by_hash);
}

/* Where the type says that its instances have their dict. */
static uint64_t placed_dict(struct sw_cpython_heap *heap, uint64_t instance, uint64_t type)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint64_t offset =
        (uint64_t)sw_word_signed(sw_cpython_word(heap, type, layout->type.dict_offset));
    if ((int64_t)offset < 0) { /* from the end of an object of varying size */
        uint64_t length = sw_cpython_word(heap, instance, layout->object.length);
        length = sw_word_signed(length) < 0 ? (sw_word)-length : length;
        uint64_t size = sw_cpython_word(heap, type, layout->type.basic_size) +
                        length * sw_cpython_word(heap, type, layout->type.item_size);
        offset += size + -size % SW_WORD_SIZE;
    }
    if (!offset && layout->classic.attributes && sw_cpython_is_a(heap, instance, "instance"))
        offset = layout->classic.attributes;
    return offset ? sw_cpython_word(heap, instance, (int64_t)offset) : 0;
}

void sw_cpython_attributes(struct sw_cpython_heap *heap, uint64_t instance,
                           struct sw_cpython_items *items)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint64_t type = sw_cpython_word(heap, instance, layout->object.type);
    uint64_t flags = sw_cpython_word(heap, type, layout->type.flags);
    if (layout->values == SW_VALUES_NONE || !(flags & SW_TYPE_MANAGED_DICT)) {
        sw_cpython_dict_items(heap, placed_dict(heap, instance, type), items);
        return;
    }
    int64_t slot = -(int64_t)layout->dict.managed;
    uint64_t dict = sw_cpython_word(heap, instance, slot);
    uint64_t values = 0;
    if (layout->values == SW_VALUES_POINTER && !dict)
        values = sw_cpython_word(heap, instance, slot - SW_WORD_SIZE);
    else if (layout->values == SW_VALUES_TAGGED && dict & 1)
        values = dict + 1;
    else if (layout->values == SW_VALUES_INLINE && !dict && flags & SW_TYPE_INLINE_VALUES)
        values = instance + sw_cpython_word(heap, type, layout->type.basic_size);
    if (values)
        add_items(heap, entries_of(heap, sw_cpython_word(heap, type, layout->type.shared_keys)),
                  values, items);
    else
        sw_cpython_dict_items(heap, dict, items);
}

static uint64_t search(struct sw_cpython_heap *heap, const struct sw_cpython_item *items,
                       size_t count, struct sw_cpython_key *key)
{
    size_t length = strlen(key->text);
    SW_AUTO_FREE struct sw_cpython_string *names = sw_alloc(count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = (struct sw_cpython_string){.address = items[i].key, .limit = length + 1};
    sw_cpython_strings_read(heap, names, count);
    uint64_t value = 0;
    for (size_t i = 0; i < count && !value; i++) {
        if (names[i].data && names[i].width == 1 && names[i].length == length &&
            !memcmp(names[i].data, key->text, length)) {
            key->object = items[i].key;
            value = items[i].value;
        }
    }
    sw_cpython_strings_free(names, count);
    return value;
}

/* Frees the items. */
static uint64_t take_value(struct sw_cpython_heap *heap, struct sw_cpython_items *items,
                           struct sw_cpython_key *key)
{
    uint64_t value = 0;
    SW_VECTOR_EACH (item, &items->all)
        if (!value && item->key == key->object)
            value = search(heap, item, 1, key);
    /* Keys lie all over the heap, so they are read in growing runs, until the one is found. */
    for (size_t done = 0, run = FIRST_KEY_RUN; !value && done < items->all.count;
         done += run, run = SW_MIN(run * 8, LONGEST_KEY_RUN))
        value = search(heap, items->all.items + done, SW_MIN(run, items->all.count - done), key);
    SW_VECTOR_FREE(&items->all);
    return value;
}

uint64_t sw_cpython_dict_get_by_key(struct sw_cpython_heap *heap, uint64_t dict,
                                    struct sw_cpython_key *key)
{
    struct sw_cpython_items items = {0};
    sw_cpython_dict_items(heap, dict, &items);
    return take_value(heap, &items, key);
}

uint64_t sw_cpython_attribute_by_key(struct sw_cpython_heap *heap, uint64_t instance,
                                     struct sw_cpython_key *key)
{
    struct sw_cpython_items items = {0};
    sw_cpython_attributes(heap, instance, &items);
    uint64_t value = take_value(heap, &items, key);
    return value ? value : sw_cpython_member(heap, instance, key->text);
}
