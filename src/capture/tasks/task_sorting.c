#include "capture/tasks/task_sorting.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

/* How much of the text's start is a number or an id. */
static size_t id_length(const char *text, bool begins_word)
{
    enum {
        SHORTEST_ID = 4
    };
    size_t length = strspn(text, DIGITS "abcdefABCDEF");
    bool is_id = begins_word && length >= SHORTEST_ID && !isalnum((unsigned char)text[length]) &&
                 strcspn(text, DIGITS) < length;
    return is_id ? length : strspn(text, DIGITS);
}

struct sw_name_pattern sw_task_name_pattern(const char *name)
{
    struct sw_name_pattern pattern;
    size_t used = 0;
    for (const char *at = name; *at && used + 1 < sizeof pattern.text;) {
        size_t length = id_length(at, at == name || !isalnum((unsigned char)at[-1]));
        pattern.text[used++] = *(length ? "*" : at);
        at += length ? length : 1;
    }
    pattern.text[used] = 0;
    if (!strcmp(pattern.text, "Task-*"))
        pattern.text[0] = 0;
    return pattern;
}

static uint64_t mix(uint64_t key, uint64_t word)
{
    return sw_hash_word(sw_hash_word(key) + word);
}

static uint64_t key_of(const struct sw_vm_task_entry *entry, uint64_t parent_key, bool by_name)
{
    const struct sw_vm_task *task = entry->task;
    uint64_t key = mix(mix(parent_key, (uint64_t)entry->tid), task->phase);
    key =
        mix(mix(key, (uintptr_t)task->awaited), entry->parent ? (uintptr_t)task->awaiters->via : 0);
    for (uint32_t i = 0; i < task->place_count; i++)
        key = mix(mix(key, (uintptr_t)task->places[i].function), (uint64_t)task->places[i].line);
    if (!by_name)
        return mix(key, task->awaiter_count > (entry->parent ? 1 : 0));
    struct sw_name_pattern pattern = sw_task_name_pattern(task->name);
    return mix(key, sw_hash_bytes(pattern.text, strlen(pattern.text)));
}

void sw_task_sort(struct sw_task_sorting *sorting, const struct sw_vm_survey *survey, bool by_name)
{
    struct sw_map by_key = {0};
    sorting->kinds.count = sorting->kind_of.count = 0;
    SW_VECTOR_EACH (entry, &survey->entries) {
        uint32_t parent = entry->parent ? sorting->kind_of.items[entry->parent - 1] + 1 : 0;
        uint64_t key = key_of(entry, parent ? sorting->kinds.items[parent - 1].key : 0, by_name);
        uint32_t number = sw_map_get(&by_key, key);
        if (!number) {
            SW_VECTOR_PUSH(&sorting->kinds, (struct sw_task_kind){key, entry, parent, 0});
            number = sorting->kinds.count;
            sw_map_put(&by_key, key, number);
        }
        sorting->kinds.items[number - 1].count += !entry->is_repeat;
        SW_VECTOR_PUSH(&sorting->kind_of, number - 1);
    }
    sw_map_free(&by_key);
}

void sw_task_sorting_free(struct sw_task_sorting *sorting)
{
    SW_VECTOR_FREE(&sorting->kinds);
    SW_VECTOR_FREE(&sorting->kind_of);
}
