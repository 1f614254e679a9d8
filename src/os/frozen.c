#include "os/frozen.h"

#include <string.h>

enum {
    PAGE = 4096,
    PAGE_LIMIT = 65536, /* beyond these, reads go straight to the process */
};

static const struct sw_memory_range *find_page(struct sw_frozen *frozen, uint64_t address)
{
    size_t number = sw_map_get(&frozen->index, address);
    if (number)
        return &frozen->pages.items[number - 1];
    if (frozen->pages.count == PAGE_LIMIT)
        return NULL;
    struct sw_memory_range page = {address, sw_resize(NULL, 1, PAGE), PAGE, 0};
    sw_memory_read_ranges(&frozen->live, &page, 1);
    SW_VECTOR_PUSH(&frozen->pages, page);
    sw_map_put(&frozen->index, address, frozen->pages.count);
    return &frozen->pages.items[frozen->pages.count - 1];
}

static void read_range(struct sw_frozen *frozen, struct sw_memory_range *range)
{
    for (range->copied = 0; range->copied < range->size;) {
        uint64_t address = range->address + range->copied;
        size_t start = address % PAGE;
        size_t size = SW_MIN(range->size - range->copied, PAGE - start);
        uint8_t *buffer = (uint8_t *)range->buffer + range->copied;
        const struct sw_memory_range *page = find_page(frozen, address - start);
        if (page ? !page->copied : !sw_read(&frozen->live.reader, address, buffer, size))
            return;
        if (page)
            memmove(buffer, (const uint8_t *)page->buffer + start, size);
        range->copied += size;
    }
}

static void read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        read_range(memory->source, &ranges[i]);
}

struct sw_memory sw_frozen_memory(struct sw_frozen *frozen)
{
    return sw_memory_of(read_ranges, frozen->live.pid, frozen);
}

void sw_frozen_renew(struct sw_frozen *frozen)
{
    sw_memory_read_ranges(&frozen->live, frozen->pages.items, frozen->pages.count);
}

void sw_frozen_free(struct sw_frozen *frozen)
{
    SW_VECTOR_EACH (page, &frozen->pages)
        free(page->buffer);
    SW_VECTOR_FREE(&frozen->pages);
    sw_map_free(&frozen->index);
}
