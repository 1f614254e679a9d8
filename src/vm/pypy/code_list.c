#include "vm/pypy/code_list.h"

#include "base/clock.h"

enum {
    SLOT_LIMIT = 1 << 21,
    BATCH = 256,
    TARGET = SW_PYPY_WORD,    /* of a weak reference */
    REST_NS_PER_SLOT = 20000, /* so that searches in vain take a fiftieth of our time at most */
};

bool sw_pypy_is_code(const struct sw_pypy_code_list *list, uint64_t address, uint64_t id)
{
    const struct sw_pypy_layout *layout = &list->build->layout;
    struct sw_reader *reader = &list->memory->reader;
    return sw_pypy_is_a(reader, address, layout->code.type) &&
           sw_pypy_word(reader, address + layout->code.id) == id;
}

/* Replaces each address by the word at an offset from it, or by 0. */
static void follow_all(struct sw_memory *memory, uint64_t *words, size_t count, uint32_t offset)
{
    struct sw_memory_range ranges[BATCH];
    uint64_t found[BATCH];
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (words[i])
            ranges[used++] =
                (struct sw_memory_range){words[i] + offset, &found[i], sizeof *found, 0};
    if (used)
        sw_memory_read_ranges(memory, ranges, used);
    for (size_t i = 0, next = 0; i < count && next < used; i++)
        if (words[i])
            words[i] = ranges[next++].copied == sizeof *found ? found[i] : 0;
}

static void read_slots(struct sw_pypy_code_list *list, uint64_t array, size_t first, size_t count,
                       bool afresh)
{
    uint64_t references[BATCH];
    uint64_t ids[BATCH];
    if (!sw_read(&list->memory->reader, array + SW_PYPY_ARRAY_ITEMS + first * SW_PYPY_WORD,
                 references, count * SW_PYPY_WORD))
        return;
    struct sw_pypy_code_slot *slots = list->slots.items + first;
    for (size_t i = 0; i < count; i++)
        ids[i] = afresh || references[i] != slots[i].reference ? references[i] : 0;
    follow_all(list->memory, ids, count, TARGET);
    follow_all(list->memory, ids, count, list->build->layout.code.id);
    for (size_t i = 0; i < count; i++) {
        if (!afresh && references[i] == slots[i].reference)
            continue;
        if (sw_map_get(&list->by_id, slots[i].id) == first + i + 1)
            sw_map_remove(&list->by_id, slots[i].id);
        slots[i] = (struct sw_pypy_code_slot){references[i], ids[i]};
        if (ids[i])
            sw_map_put(&list->by_id, ids[i], first + i + 1);
    }
}

/* A young array moves, and what takes its place would pass for one of any length. */
static size_t length_of(const struct sw_pypy_code_list *list, uint64_t array)
{
    uint64_t head[SW_PYPY_ARRAY_ITEMS / SW_PYPY_WORD];
    if (!sw_read(&list->memory->reader, array, head, sizeof head) ||
        (uint32_t)head[0] != list->build->code_list_type)
        return 0;
    return SW_MIN(head[SW_PYPY_ARRAY_LENGTH / SW_PYPY_WORD], SLOT_LIMIT);
}

static uint64_t array_of(const struct sw_pypy_code_list *list)
{
    return sw_pypy_word(&list->memory->reader, list->build->code_list);
}

static void refresh(struct sw_pypy_code_list *list, bool afresh)
{
    uint64_t array = array_of(list);
    size_t count = length_of(list, array);
    while (list->slots.count < count)
        SW_VECTOR_PUSH(&list->slots, {0});
    for (size_t first = 0; first < count; first += BATCH)
        read_slots(list, array, first, SW_MIN(count - first, BATCH), afresh);
}

static uint64_t recall(struct sw_pypy_code_list *list, uint64_t id)
{
    struct sw_reader *reader = &list->memory->reader;
    uint64_t number = sw_map_get(&list->by_id, id);
    if (!number)
        return 0;
    uint64_t slot = array_of(list) + SW_PYPY_ARRAY_ITEMS + (number - 1) * SW_PYPY_WORD;
    uint64_t code = sw_pypy_word(reader, sw_pypy_word(reader, slot) + TARGET);
    return sw_pypy_is_code(list, code, id) ? code : 0;
}

/* A slot that has not changed is passed over at first. But a young reference's address comes round
 * again, and a collection may have spoilt the last reading. */
uint64_t sw_pypy_code_list_find(struct sw_pypy_code_list *list, uint64_t id, uint64_t now_ns)
{
    uint64_t code = recall(list, id);
    if (code || now_ns < list->rest_until_ns)
        return code;
    for (int round = 0; round < 2 && !code; round++) {
        refresh(list, round);
        code = recall(list, id);
    }
    if (!code)
        list->rest_until_ns = now_ns + (uint64_t)list->slots.count * REST_NS_PER_SLOT;
    return code;
}

void sw_pypy_code_list_free(struct sw_pypy_code_list *list)
{
    SW_VECTOR_FREE(&list->slots);
    sw_map_free(&list->by_id);
}
