#include "os/snapshot.h"

#include <string.h>

enum {
    PAGE = 4096,
    MARGIN = 256,      /* fetched around what was read, since stacks grow and shrink */
    IDLE_LIMIT = 8,    /* a miss costs about as much as fetching a page this many times */
    PAGE_LIMIT = 2048, /* beyond these, reads go straight to the memory */
};

static void drop_idle_pages(struct sw_snapshot_plan *plan)
{
    size_t kept = 0;
    SW_VECTOR_EACH (page, &plan->pages) {
        if (page->idle++ >= IDLE_LIMIT) {
            sw_map_remove(&plan->index, page->address);
            continue;
        }
        if (page != &plan->pages.items[kept]) {
            plan->pages.items[kept] = *page;
            sw_map_put(&plan->index, page->address, kept + 1);
        }
        kept++;
    }
    plan->pages.count = kept;
}

static struct sw_planned_page *find_page(struct sw_snapshot *snapshot, uint64_t address)
{
    struct sw_snapshot_plan *plan = snapshot->plan;
    if (snapshot->last_page < plan->pages.count &&
        plan->pages.items[snapshot->last_page].address == address)
        return &plan->pages.items[snapshot->last_page];
    size_t number = sw_map_get(&plan->index, address);
    if (!number) {
        if (plan->pages.count == PAGE_LIMIT)
            return NULL;
        SW_VECTOR_PUSH(&plan->pages, (struct sw_planned_page){address, .wanted_from = PAGE});
        number = plan->pages.count;
        sw_map_put(&plan->index, address, number);
        SW_VECTOR_RESERVE(&snapshot->bytes, number * PAGE);
    }
    snapshot->last_page = number - 1;
    return &plan->pages.items[number - 1];
}

static bool read_within_page(struct sw_snapshot *snapshot, uint64_t address, void *buffer,
                             size_t size)
{
    size_t from = address % PAGE;
    size_t to = from + size;
    snapshot->reader.window.size = 0;
    struct sw_planned_page *page = find_page(snapshot, address - from);
    if (!page) {
        snapshot->missed = true;
        return sw_read(&snapshot->memory->reader, address, buffer, size);
    }
    uint8_t *bytes = snapshot->bytes.items + snapshot->last_page * PAGE;
    if (from < page->held_from || to > page->held_to) {
        snapshot->missed = true;
        if (!sw_read(&snapshot->memory->reader, page->address, bytes, PAGE)) {
            page->idle = IDLE_LIMIT;
            return false;
        }
        page->held_from = 0;
        page->held_to = PAGE;
    }
    if (from < page->wanted_from)
        page->wanted_from = from - SW_MIN(from, MARGIN);
    if (to > page->wanted_to)
        page->wanted_to = SW_MIN(to + MARGIN, PAGE);
    page->idle = 0;
    memcpy(buffer, bytes + from, size);
    /* Reads within what is both held and wanted would not change the plan. */
    size_t start = SW_MAX(page->held_from, page->wanted_from);
    size_t end = SW_MIN(page->held_to, page->wanted_to);
    snapshot->reader.window = (struct sw_window){page->address + start, end - start, bytes + start};
    return true;
}

static bool read_bytes(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = SW_MIN(size - done, PAGE - (address + done) % PAGE);
        if (!read_within_page((struct sw_snapshot *)reader, address + done, (char *)buffer + done,
                              part))
            return false;
    }
    return true;
}

void sw_snapshot_take(struct sw_snapshot *snapshot, struct sw_memory *memory,
                      struct sw_snapshot_plan *plan, struct sw_memory_range *extra,
                      size_t extra_count)
{
    snapshot->reader = (struct sw_reader){.read = read_bytes};
    snapshot->missed = false;
    snapshot->memory = memory;
    snapshot->plan = plan;
    drop_idle_pages(plan);

    size_t count = plan->pages.count;
    SW_VECTOR_RESERVE(&snapshot->bytes, count * PAGE);
    SW_VECTOR_RESERVE(&snapshot->ranges, count + extra_count);
    struct sw_memory_range *ranges = snapshot->ranges.items;
    for (size_t i = 0; i < count; i++) {
        const struct sw_planned_page *page = &plan->pages.items[i];
        ranges[i] = (struct sw_memory_range){page->address + page->wanted_from,
                                             snapshot->bytes.items + i * PAGE + page->wanted_from,
                                             page->wanted_to - page->wanted_from, 0};
    }
    for (size_t i = 0; i < extra_count; i++)
        ranges[count + i] = extra[i];
    sw_memory_read_ranges(memory, ranges, count + extra_count);
    for (size_t i = 0; i < count; i++) {
        struct sw_planned_page *page = &plan->pages.items[i];
        page->held_from = page->wanted_from;
        page->held_to = page->wanted_from + ranges[i].copied;
    }
    for (size_t i = 0; i < extra_count; i++)
        extra[i].copied = ranges[count + i].copied;
}

void sw_snapshot_free(struct sw_snapshot *snapshot)
{
    SW_VECTOR_FREE(&snapshot->bytes);
    SW_VECTOR_FREE(&snapshot->ranges);
}

void sw_snapshot_plan_free(struct sw_snapshot_plan *plan)
{
    SW_VECTOR_FREE(&plan->pages);
    sw_map_free(&plan->index);
}
