#include "os/snapshot.h"

#include <string.h>

enum {
    PAGE = 4096,
    MARGIN = 256,      /* fetched around what was read, since stacks grow and shrink */
    IDLE_LIMIT = 8,    /* a miss costs about as much as fetching a page this many times */
    RUN_LIMIT = 16,    /* pages put in order, which takes time in the square of this */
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

/* A page with a single object of interest gets no margin: the target pays for each cache line that
 * we take from it. */
static void want(struct sw_snapshot_plan *plan, struct sw_planned_page *page, size_t from,
                 size_t to)
{
    size_t margin = page->wanted_to ? MARGIN : 0;
    plan->has_grown |= from < page->wanted_from || to > page->wanted_to;
    if (from < page->wanted_from)
        page->wanted_from = from - SW_MIN(from, margin);
    if (to > page->wanted_to)
        page->wanted_to = SW_MIN(to + margin, PAGE);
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
    want(snapshot->plan, page, from, to);
    page->idle = 0;
    memmove(buffer, bytes + from, size); /* GCC makes memcpy a string instruction, slow to start */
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

static bool touches(const struct sw_planned_page *lower, const struct sw_planned_page *upper)
{
    return lower->address + lower->wanted_to == upper->address + upper->wanted_from;
}

/* A walk goes down a stack. Its pages are put in rising order, so that they make one range. */
static void join_pages(struct sw_snapshot_plan *plan)
{
    struct sw_planned_page *pages = plan->pages.items;
    for (size_t i = 1, first = 0; i < plan->pages.count; i++) {
        if (touches(&pages[i - 1], &pages[i]))
            continue;
        if (i - first >= RUN_LIMIT || !touches(&pages[i], &pages[first])) {
            first = i;
            continue;
        }
        struct sw_planned_page lowest = pages[i];
        memmove(pages + first + 1, pages + first, (i - first) * sizeof *pages);
        pages[first] = lowest;
        for (size_t moved = first; moved <= i; moved++)
            sw_map_put(&plan->index, pages[moved].address, moved + 1);
    }
}

/* The range that has all of a part of the target, if any has. */
static const struct sw_memory_range *find_cover(const struct sw_memory_range *ranges, size_t count,
                                                const struct sw_memory_range *part)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t start = part->address - ranges[i].address;
        if (start < ranges[i].size && part->size <= ranges[i].size - start)
            return &ranges[i];
    }
    return NULL;
}

static struct sw_memory_range wanted_part(const struct sw_snapshot *snapshot, size_t index)
{
    const struct sw_planned_page *page = &snapshot->plan->pages.items[index];
    return (struct sw_memory_range){page->address + page->wanted_from,
                                    snapshot->bytes.items + index * PAGE + page->wanted_from,
                                    page->wanted_to - page->wanted_from, 0};
}

/* Returns how many ranges fetch the parts of the plan that `extra` does not. */
static size_t plan_ranges(struct sw_snapshot *snapshot, const struct sw_memory_range *extra,
                          size_t extra_count)
{
    size_t count = 0;
    for (size_t i = 0; i < snapshot->plan->pages.count; i++) {
        struct sw_memory_range part = wanted_part(snapshot, i);
        struct sw_memory_range *last = count ? &snapshot->ranges.items[count - 1] : NULL;
        if (find_cover(extra, extra_count, &part))
            continue;
        if (last && last->address + last->size == part.address &&
            (uint8_t *)last->buffer + last->size == part.buffer)
            last->size += part.size;
        else
            snapshot->ranges.items[count++] = part;
    }
    return count;
}

static void note_what_is_held(struct sw_snapshot *snapshot, const struct sw_memory_range *extra,
                              size_t extra_count)
{
    const struct sw_memory_range *next = snapshot->ranges.items;
    for (size_t i = 0; i < snapshot->plan->pages.count; i++) {
        struct sw_memory_range part = wanted_part(snapshot, i);
        const struct sw_memory_range *cover = find_cover(extra, extra_count, &part);
        const struct sw_memory_range *source = cover ? cover : next;
        size_t start = part.address - source->address;
        size_t size = SW_MIN(source->copied - SW_MIN(source->copied, start), part.size);
        if (cover)
            memcpy(part.buffer, (uint8_t *)cover->buffer + start, size);
        else if (start + part.size == next->size)
            next++;
        struct sw_planned_page *page = &snapshot->plan->pages.items[i];
        page->held_from = page->wanted_from;
        page->held_to = page->wanted_from + size;
    }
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
    if (plan->has_grown)
        join_pages(plan);
    plan->has_grown = false;

    SW_VECTOR_RESERVE(&snapshot->bytes, plan->pages.count * PAGE);
    SW_VECTOR_RESERVE(&snapshot->ranges, plan->pages.count + extra_count);
    struct sw_memory_range *ranges = snapshot->ranges.items;
    size_t count = plan_ranges(snapshot, extra, extra_count);
    for (size_t i = 0; i < extra_count; i++)
        ranges[count + i] = extra[i];
    sw_memory_read_ranges(memory, ranges, count + extra_count);
    for (size_t i = 0; i < extra_count; i++)
        extra[i].copied = ranges[count + i].copied;
    note_what_is_held(snapshot, extra, extra_count);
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
