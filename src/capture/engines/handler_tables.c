#include "capture/engines/handler_tables.h"

#include "base/clock.h"
#include "binary/row_list.h"
#include "capture/space.h"
#include "tap/atlas.h"
#include "tap/listing.h"

#include <unistd.h>

#define REST_NS (5 * SW_MILLISECOND) /* so that a program that keeps loading is still sampled */

enum {
    NAP_US = 50,
    FRUITLESS_SPACING = 50,
};

_Static_assert((int)SW_FINGERPRINT_LIMIT <= (int)SW_CHART_MARK_LIMIT, "it is copied there");

/* The process in which a thread is making the tables. A forked child thus sees through its
 * parent's. */
static _Atomic pid_t charting_in;
static _Atomic uint64_t next_catch_up_ns;

/* The registry is mapped memory, in which a leak checker does not look for pointers. */
static const struct sw_atlas *volatile reachable;

struct draft {
    uint64_t start; /* the chart's, as an address of the file */
    SW_VECTOR(struct sw_chart_stretch) stretches;
    SW_VECTOR(struct sw_unwind_row) rows;
    struct sw_map row_numbers; /* by hash */
};

static uint32_t number_row(struct draft *draft, const struct sw_unwind_row *row)
{
    uint64_t key = sw_hash_bytes(row, sizeof *row);
    for (size_t number; (number = sw_map_get(&draft->row_numbers, key)); key++)
        if (memcmp((const char *)&draft->rows.items[number - 1], row, sizeof *row) == 0)
            return number - 1;
    SW_VECTOR_PUSH(&draft->rows, *row);
    sw_map_put(&draft->row_numbers, key, draft->rows.count);
    return draft->rows.count - 1;
}

static void add_stretch(void *context, uint64_t address, const struct sw_unwind_entry *entry)
{
    struct draft *draft = context;
    struct sw_chart_stretch stretch = {address - draft->start, entry->function.start - draft->start,
                                       number_row(draft, &entry->row)};
    size_t count = draft->stretches.count;
    if (!count || draft->stretches.items[count - 1].row != stretch.row ||
        draft->stretches.items[count - 1].function_offset != stretch.function_offset)
        SW_VECTOR_PUSH(&draft->stretches, stretch);
}

static void draw(struct sw_chart *chart, const struct sw_module *module)
{
    struct draft draft = {.start = chart->start - module->bias};
    uint64_t size = SW_MIN(chart->end - chart->start, UINT32_MAX);
    sw_binary_each_row(module->binary, (struct sw_address_range){draft.start, draft.start + size},
                       add_stretch, &draft);
    sw_map_free(&draft.row_numbers);
    chart->stretches = draft.stretches.items;
    chart->stretch_count = draft.stretches.count;
    chart->rows = draft.rows.items;
}

static struct sw_chart *chart_of(struct sw_space *space, struct sw_region *region,
                                 const struct sw_atlas *old)
{
    struct sw_chart wanted = {.start = region->start, .end = region->end};
    const struct sw_module *module = sw_space_module(space, region);
    if (module) {
        wanted.mark_address = module->bias + region->file->fingerprint_address;
        wanted.mark_size = region->file->fingerprint_size;
        memcpy(wanted.mark, region->file->fingerprint, wanted.mark_size);
    }
    struct sw_chart *chart = sw_atlas_chart(old, region->start);
    if (chart && chart->start == wanted.start && chart->end == wanted.end &&
        chart->mark_address == wanted.mark_address &&
        memcmp(chart->mark, wanted.mark, sizeof wanted.mark) == 0)
        return chart;
    chart = SW_NEW(struct sw_chart);
    *chart = wanted;
    if (module)
        draw(chart, module);
    return chart;
}

/* Shares the charts that still fit with `old`. NULL if the process cannot read itself. */
static struct sw_atlas *make_atlas(const struct sw_atlas *old)
{
    struct sw_files files = {0};
    struct sw_batch batch = {0};
    struct sw_space space;
    struct sw_atlas *atlas = NULL;
    if (sw_space_open(&space, gettid(), &files, &batch)) {
        atlas = sw_alloc(1, sizeof *atlas + space.regions.count * sizeof(struct sw_chart *));
        SW_VECTOR_EACH (region, &space.regions)
            atlas->charts[atlas->count++] = chart_of(&space, region, old);
    }
    sw_space_close(&space);
    sw_batch_free(&batch);
    sw_files_free(&files);
    return atlas;
}

static void free_atlas(const struct sw_atlas *old, const struct sw_atlas *heir)
{
    for (size_t i = 0; old && i < old->count; i++) {
        struct sw_chart *chart = old->charts[i];
        if (sw_atlas_chart(heir, chart->start) == chart)
            continue;
        free(chart->stretches);
        free(chart->rows);
        free(chart);
    }
    free((void *)old);
}

static bool is_same(const struct sw_atlas *a, const struct sw_atlas *b)
{
    return a && a->count == b->count &&
           memcmp(a->charts, b->charts, a->count * sizeof(struct sw_chart *)) == 0;
}

bool sw_handler_tables_await_users(const struct sw_registry *registry)
{
    for (uint64_t until_ns = sw_now_ns() + SW_SECOND; registry->users; usleep(NAP_US))
        if (sw_now_ns() > until_ns)
            return false;
    return true;
}

/* Returns whether anything was new. */
static bool renew(struct sw_registry *registry)
{
    registry->atlas_is_stale = false;
    const struct sw_atlas *old = registry->atlas;
    struct sw_atlas *atlas = make_atlas(old);
    if (!atlas || is_same(old, atlas)) {
        free(atlas);
        return false;
    }
    registry->atlas = atlas;
    reachable = atlas;
    if (sw_handler_tables_await_users(
            registry)) /* otherwise it is left to a handler that is held up */
        free_atlas(old, atlas);
    return true;
}

static bool try_lock(void)
{
    pid_t self = getpid();
    return atomic_exchange(&charting_in, self) != self;
}

void sw_handler_tables_update(struct sw_registry *registry)
{
    while (!try_lock())
        usleep(NAP_US);
    renew(registry);
    charting_in = 0;
}

void sw_handler_tables_prepare(void)
{
    if (sw_listing_needs_stack())
        sw_handler_tables_update(sw_registry_in_use);
}

void sw_handler_tables_catch_up(uint64_t now_ns)
{
    struct sw_registry *registry = sw_registry_in_use;
    if (!registry || !registry->atlas_is_stale || now_ns < next_catch_up_ns || !try_lock())
        return;
    uint64_t start_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool was_fruitful = renew(registry);
    uint64_t cost_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    next_catch_up_ns = sw_now_ns() + (was_fruitful ? REST_NS : cost_ns * FRUITLESS_SPACING);
    charting_in = 0;
}
