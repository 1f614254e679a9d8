#include "vm/custom/code_map.h"

#include "base/clock.h"
#include "vm/custom/registration.h"
#include "walk/generated_code.h"

#include <string.h>

#define SEARCH_EVERY_NS (20 * SW_MILLISECOND) /* for a perf map */
#define HIDING_LAG_NS SW_MILLISECOND

enum {
    ENTRY_LIMIT = 8 << 20, /* more than the registry has room for */
};

static void add_line(void *map, uint64_t start, uint64_t size, const char *name)
{
    sw_code_names_add(&((struct sw_code_map *)map)->names, start, size, name, NULL, 0);
}

static void add_entry(struct sw_code_map *map, uint64_t address)
{
    struct sw_registration entry;
    if (!sw_registration_read(map->memory, address, &entry))
        return;
    const struct sw_registered *head = &entry.head;
    if (head->name_size)
        sw_code_names_add(&map->names, head->start, head->size, entry.name, entry.file, head->line);
    else if (head->size)
        sw_code_names_add(&map->hidden_ranges, head->start, head->size, "", "", 0);
    else
        sw_map_put(&map->hidden_functions, head->start, true);
}

static void read_registry(struct sw_code_map *map, uint64_t now_ns)
{
    map->registry_read_ns = now_ns;
    uintptr_t address =
        sw_registration_pointer(map->memory, map->sign, offsetof(struct sw_registry, code));
    SW_VECTOR(uint64_t) fresh = {0};
    while (address && address != map->newest_entry && fresh.count < ENTRY_LIMIT) {
        SW_VECTOR_PUSH(&fresh, address);
        if (!sw_read(&map->memory->reader, address + offsetof(struct sw_registered, older),
                     &address, sizeof address))
            break;
    }
    for (size_t i = fresh.count; i-- > 0;)
        add_entry(map, map->newest_entry = fresh.items[i]);
    SW_VECTOR_FREE(&fresh);
}

bool sw_code_map_refresh(struct sw_code_map *map, uint64_t now_ns)
{
    if (now_ns == map->read_ns)
        return map->names.count;
    map->read_ns = now_ns;
    read_registry(map, now_ns);
    if (!map->perf_map.is_open && map->memory->pid && now_ns >= map->next_search_ns) {
        map->next_search_ns = now_ns + SEARCH_EVERY_NS;
        sw_perf_map_open(&map->perf_map, map->memory->pid);
    }
    sw_perf_map_read(&map->perf_map, add_line, map);
    return map->names.count;
}

struct sw_named_code *sw_code_map_find(struct sw_code_map *map, uint64_t address, uint64_t now_ns)
{
    return sw_code_map_refresh(map, now_ns) ? sw_code_names_find(&map->names, address) : NULL;
}

static bool read_code(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    struct sw_code_map *map =
        (struct sw_code_map *)((char *)reader - offsetof(struct sw_code_map, reader));
    uint64_t at = address - reader->window.address;
    if (at >= reader->window.size || size > reader->window.size - at)
        return sw_read(&map->memory->reader, address, buffer, size);
    memcpy(buffer, reader->window.bytes + at, size);
    return true;
}

struct sw_reader *sw_code_map_reader(struct sw_code_map *map, struct sw_named_code *code)
{
    size_t size = SW_MIN(code->size, SW_PROLOGUE_LIMIT);
    if (!code->prologue) {
        code->prologue = sw_arena_alloc(&map->names.arena, size);
        sw_read(&map->memory->reader, code->start, code->prologue, size);
    }
    map->reader = (struct sw_reader){read_code, {code->start, size, code->prologue}};
    return &map->reader;
}

bool sw_code_map_hides(struct sw_code_map *map, uint64_t address, uint64_t function_start,
                       uint64_t now_ns)
{
    if (now_ns - map->registry_read_ns > HIDING_LAG_NS)
        read_registry(map, now_ns);
    return sw_map_get(&map->hidden_functions, function_start) ||
           (map->hidden_ranges.count && sw_code_names_find(&map->hidden_ranges, address));
}

void sw_code_map_free(struct sw_code_map *map)
{
    sw_code_names_free(&map->names);
    sw_code_names_free(&map->hidden_ranges);
    sw_map_free(&map->hidden_functions);
    sw_perf_map_close(&map->perf_map);
    *map = (struct sw_code_map){.memory = map->memory};
}
