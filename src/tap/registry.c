#include "tap/registry.h"

#include "base/map.h"
#include "tap/machine.h"

#include <string.h>
#include <sys/mman.h>

enum {
    BLOCK_SIZE = 256 << 10,
    BLOCK_LIMIT = 1024,
};

struct sw_registry_block {
    _Atomic size_t used; /* goes on growing once it is full */
    size_t number;
};

struct sw_registry *_Atomic sw_registry_in_use;

static void *map(size_t size)
{
    return sw_map_directly(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
}

struct sw_registry *sw_registry_open(struct sw_registry_sign *sign)
{
    struct sw_registry *registry = sign->registry;
    struct sw_registry *fresh = registry ? NULL : map(sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&sign->registry, &registry, fresh))
        SW_SYSTEM_CALL(munmap, (long)fresh, sizeof *fresh);
    return sign->registry;
}

void *sw_registry_allocate(struct sw_registry *registry, size_t size)
{
    size += -size % sizeof(uint64_t);
    for (;;) {
        struct sw_registry_block *block = registry->block;
        size_t at = block ? atomic_fetch_add(&block->used, size) : BLOCK_SIZE;
        if (at + size <= BLOCK_SIZE)
            return (char *)block + at;
        size_t number = block ? block->number + 1 : 0;
        struct sw_registry_block *fresh = number < BLOCK_LIMIT ? map(BLOCK_SIZE) : NULL;
        if (!fresh)
            return NULL;
        fresh->used = sizeof *fresh;
        fresh->number = number;
        if (!atomic_compare_exchange_strong(&registry->block, &block, fresh))
            SW_SYSTEM_CALL(munmap, (long)fresh, BLOCK_SIZE);
    }
}

static uint16_t size_of(const char *text)
{
    return text ? strnlen(text, SW_REGISTERED_TEXT_LIMIT) + 1 : 0;
}

static bool add(struct sw_registry *registry, const struct sw_registered *_Atomic *list,
                struct sw_registered head, const char *name, const char *file)
{
    head.name_size = size_of(name);
    head.file_size = size_of(file);
    struct sw_registered *entry =
        sw_registry_allocate(registry, sizeof head + head.name_size + head.file_size);
    if (!entry)
        return false;
    *entry = head;
    if (name)
        memcpy(entry + 1, name, head.name_size - 1);
    if (file)
        memcpy((char *)(entry + 1) + head.name_size, file, head.file_size - 1);
    while (!atomic_compare_exchange_weak(list, &entry->older, entry))
        ;
    return true;
}

static size_t bucket_of(uint64_t function)
{
    return sw_hash_word(function) % SW_REGISTRY_BUCKETS;
}

const struct sw_registered *sw_registry_function(const struct sw_registry *registry,
                                                 uint64_t function)
{
    const struct sw_registered *entry = registry->functions[bucket_of(function)];
    while (entry && entry->start != function)
        entry = entry->older;
    return entry;
}

bool sw_registry_name_function(struct sw_registry *registry, uint64_t function, const char *name,
                               const char *file, int line)
{
    const struct sw_registered *known = sw_registry_function(registry, function);
    file = file ? file : "";
    if (known && known->line == line &&
        strncmp(sw_registered_name(known), name, SW_REGISTERED_TEXT_LIMIT) == 0 &&
        strncmp(sw_registered_name(known) + known->name_size, file, SW_REGISTERED_TEXT_LIMIT) == 0)
        return true;
    return add(registry, &registry->functions[bucket_of(function)],
               (struct sw_registered){.start = function, .line = line}, name, file);
}

bool sw_registry_add_code(struct sw_registry *registry, uint64_t start, uint64_t size,
                          const char *name, const char *file, int line)
{
    return add(registry, &registry->code,
               (struct sw_registered){.start = start, .size = size, .line = line}, name, file);
}
