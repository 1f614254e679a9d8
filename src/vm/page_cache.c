#include "vm/page_cache.h"

#include "base/alloc.h"

#include <string.h>

enum {
    PAGE_BYTES = 4096,
    PAGE_LIMIT = 4096,
    GROUP_SIZE = 64, /* ranges whose pages are fetched together */
    BYTES_PER_WORK = 64,
    WORK_PER_PAGE = 2 * PAGE_BYTES / BYTES_PER_WORK,
};

struct page {
    size_t size; /* of what could be read */
    uint8_t bytes[PAGE_BYTES];
};

/* Others go straight to the source: they are tables, which are read once. */
static bool is_small(const struct sw_memory_range *range)
{
    return range->size <= PAGE_BYTES && range->address < UINT64_MAX - 2 * (uint64_t)PAGE_BYTES;
}

static struct page *page_at(const struct sw_page_cache *cache, uint64_t address)
{
    return sw_map_get_pointer(&cache->pages, address / PAGE_BYTES);
}

static void fetch_missing(struct sw_page_cache *cache, const struct sw_memory_range *ranges,
                          size_t count)
{
    struct sw_memory_range missing[2 * GROUP_SIZE];
    size_t missing_count = 0;
    for (const struct sw_memory_range *range = ranges; count--; range++) {
        if (!range->size || !is_small(range))
            continue;
        uint64_t at = range->address - range->address % PAGE_BYTES;
        for (; at < range->address + range->size; at += PAGE_BYTES) {
            if (page_at(cache, at))
                continue;
            struct page *page = sw_arena_alloc(&cache->storage, sizeof *page);
            sw_map_put(&cache->pages, at / PAGE_BYTES, (uintptr_t)page);
            missing[missing_count++] = (struct sw_memory_range){at, page->bytes, PAGE_BYTES, 0};
        }
    }
    if (missing_count)
        sw_memory_read_ranges(cache->source, missing, missing_count);
    for (size_t i = 0; i < missing_count; i++)
        page_at(cache, missing[i].address)->size = missing[i].copied;
    cache->work += missing_count * WORK_PER_PAGE;
}

static void copy_out(const struct sw_page_cache *cache, struct sw_memory_range *range)
{
    for (range->copied = 0; range->copied < range->size;) {
        uint64_t at = range->address + range->copied;
        const struct page *page = page_at(cache, at);
        size_t start = at % PAGE_BYTES;
        if (start >= page->size)
            return;
        size_t size = SW_MIN(page->size - start, range->size - range->copied);
        memcpy((uint8_t *)range->buffer + range->copied, page->bytes + start, size);
        range->copied += size;
    }
}

static void read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    struct sw_page_cache *cache = (struct sw_page_cache *)memory;
    for (size_t i = 0; i < count; i++) {
        if (i % GROUP_SIZE == 0) {
            if (cache->pages.count >= PAGE_LIMIT)
                sw_page_cache_free(cache);
            fetch_missing(cache, ranges + i, SW_MIN(count - i, GROUP_SIZE));
        }
        if (is_small(&ranges[i]))
            copy_out(cache, &ranges[i]);
        else
            sw_memory_read_ranges(cache->source, &ranges[i], 1);
        cache->work += 1 + ranges[i].size / BYTES_PER_WORK;
    }
}

static bool read_one(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    struct sw_page_cache *cache = (struct sw_page_cache *)reader;
    const struct page *page = page_at(cache, address);
    if (page && size <= BYTES_PER_WORK && address % PAGE_BYTES + size <= page->size) {
        memcpy(buffer, page->bytes + address % PAGE_BYTES, size);
        cache->work++;
        return true;
    }
    struct sw_memory_range range = {address, buffer, size, 0};
    read_ranges(&cache->memory, &range, 1);
    return range.copied == size;
}

struct sw_page_cache sw_page_cache_of(struct sw_memory *source)
{
    return (struct sw_page_cache){
        .memory = {.reader.read = read_one, .read_ranges = read_ranges, .pid = source->pid},
        .source = source,
    };
}

void sw_page_cache_free(struct sw_page_cache *cache)
{
    sw_map_free(&cache->pages);
    sw_arena_free(&cache->storage);
}
