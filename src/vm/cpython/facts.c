#include "vm/cpython/facts.h"

#include <string.h>

enum {
    PAGE_SIZE = 4096,
    CACHED_PAGES = 128,
};

struct sw_cached_page {
    uint64_t address, generation;
    size_t size; /* that could be read */
    uint8_t bytes[PAGE_SIZE];
};

static const struct sw_cached_page *page_at(struct sw_notebook *notebook, uint64_t address)
{
    if (!notebook->pages)
        notebook->pages = sw_alloc(CACHED_PAGES, sizeof *notebook->pages);
    struct sw_cached_page *page = &notebook->pages[address / PAGE_SIZE % CACHED_PAGES];
    if (page->address != address || page->generation != notebook->generation) {
        struct sw_memory_range range = {address, page->bytes, PAGE_SIZE, 0};
        sw_memory_read_ranges(notebook->memory, &range, 1);
        page->address = address;
        page->generation = notebook->generation;
        page->size = range.copied;
    }
    return page;
}

static size_t copy_cached(struct sw_notebook *notebook, uint64_t address, uint8_t *buffer,
                          size_t size)
{
    size_t copied = 0;
    while (copied < size) {
        size_t start = (address + copied) % PAGE_SIZE;
        const struct sw_cached_page *page = page_at(notebook, address + copied - start);
        if (start >= page->size)
            break;
        size_t part = SW_MIN(size - copied, page->size - start);
        memcpy(buffer + copied, page->bytes + start, part);
        copied += part;
    }
    return copied;
}

static void read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    for (struct sw_memory_range *range = ranges; count--; range++)
        range->copied =
            copy_cached((struct sw_notebook *)memory, range->address, range->buffer, range->size);
}

static bool read_one(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    return copy_cached((struct sw_notebook *)reader, address, buffer, size) == size;
}

void sw_notebook_open(struct sw_notebook *notebook, struct sw_memory *memory)
{
    *notebook = (struct sw_notebook){
        .cached = {.reader.read = read_one, .read_ranges = read_ranges, .pid = memory->pid},
        .memory = memory,
        .generation = 1,
    };
}

void sw_notebook_close(struct sw_notebook *notebook)
{
    free(notebook->pages);
    SW_VECTOR_FREE(&notebook->facts);
    sw_gather_free(&notebook->gather);
}

uint64_t sw_note(struct sw_notebook *notebook, uint64_t address, size_t size)
{
    uint64_t value = 0;
    if (address < PAGE_SIZE || !read_one(&notebook->cached.reader, address, &value, size)) {
        notebook->has_failed = true;
        return 0;
    }
    SW_VECTOR_PUSH(&notebook->facts, (struct sw_fact){address, size, value});
    return value;
}

static void ask(struct sw_gather *gather, const struct sw_facts *lists, size_t count)
{
    sw_gather_clear(gather);
    for (const struct sw_facts *list = lists; list < lists + count; list++)
        for (size_t i = 0; i < list->count; i++)
            sw_gather_add(gather, list->items[i].address, list->items[i].size);
}

static bool holds(const struct sw_gather *gather, size_t first_piece, struct sw_facts facts)
{
    for (size_t i = 0; i < facts.count; i++) {
        const uint8_t *bytes = sw_gather_get(gather, first_piece + i);
        if (!bytes || memcmp(bytes, &facts.items[i].value, facts.items[i].size) != 0)
            return false;
    }
    return true;
}

bool sw_facts_hold_together(struct sw_notebook *notebook, struct sw_facts first,
                            struct sw_facts second, struct sw_fact_clock *clock)
{
    struct sw_gather *gather = &notebook->gather;
    ask(gather, (struct sw_facts[]){first, second}, 2);
    sw_gather_add(gather, clock->address, sizeof clock->value);
    for (int reads = 0; reads < 2; reads++) {
        sw_gather_read(gather, notebook->memory);
        uint64_t before = clock->value;
        const uint8_t *now = sw_gather_get(gather, first.count + second.count);
        if (now)
            memcpy(&clock->value, now, sizeof clock->value);
        if (!holds(gather, 0, first) || !holds(gather, first.count, second))
            return false;
        if (now && clock->value == before)
            break;
    }
    return true;
}

void sw_facts_check(struct sw_notebook *notebook, const struct sw_facts *lists, size_t count,
                    bool *hold)
{
    ask(&notebook->gather, lists, count);
    sw_gather_read(&notebook->gather, notebook->memory);
    for (size_t i = 0, piece = 0; i < count; piece += lists[i++].count)
        hold[i] = holds(&notebook->gather, piece, lists[i]);
}
