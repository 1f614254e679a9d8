#include "capture/space.h"

#include "base/clock.h"
#include "os/proc.h"

#include <elf.h>
#include <string.h>

#define CHECK_LASTS_NS (50 * SW_MICROSECOND) /* no exec is that quick */
#define VOUCHED_LASTS_NS (10 * SW_MILLISECOND)

enum {
    CHECK_LIMIT = 32,
    FRUITLESS_READ_SPACING = 100, /* so that such reads take at most 1 % of a core */
};

bool sw_space_open(struct sw_space *space, pid_t pid, struct sw_files *files,
                   struct sw_batch *batch)
{
    *space = (struct sw_space){sw_memory_of_process(pid), files, batch,
                               .cookie_address = sw_proc_auxiliary(pid, AT_RANDOM),
                               .entry_address = sw_proc_auxiliary(pid, AT_ENTRY)};
    if (!space->cookie_address ||
        !sw_read(&space->memory.reader, space->cookie_address, space->cookie, SW_COOKIE_SIZE))
        return false;
    sw_space_reload(space);
    return space->regions.count > 0;
}

void sw_space_close(struct sw_space *space)
{
    sw_maps_free(&space->maps);
    SW_VECTOR_FREE(&space->regions);
    space->last_found = NULL;
}

bool sw_space_is_forked_in(const struct sw_space *space, pid_t pid, uint64_t cookie_address)
{
    struct sw_memory memory = sw_memory_of_process(pid);
    uint8_t cookie[SW_COOKIE_SIZE];
    return cookie_address == space->cookie_address &&
           sw_read(&memory.reader, cookie_address, cookie, sizeof cookie) &&
           memcmp(cookie, space->cookie, sizeof cookie) == 0;
}

static bool same_mapping(const struct sw_mapping *a, const struct sw_mapping *b)
{
    return a->start == b->start && a->file_offset == b->file_offset && a->inode == b->inode &&
           a->device == b->device;
}

void sw_space_reload(struct sw_space *space)
{
    struct sw_maps maps;
    if (sw_maps_read(&maps, space->memory.pid) && maps.mappings.count)
        sw_space_set_maps(space, maps);
    else
        sw_maps_free(&maps); /* for a process that has ended, the old ones are the best */
}

void sw_space_set_maps(struct sw_space *space, struct sw_maps maps)
{
    __typeof__(space->regions) regions = {0};
    SW_VECTOR_EACH (mapping, &maps.mappings) {
        if (!mapping->executable)
            continue;
        const struct sw_region *old = sw_space_region(space, mapping->start);
        struct sw_region region = {0};
        if (old && old->file && same_mapping(old->mapping, mapping))
            region = *old;
        region.start = mapping->start;
        region.end = mapping->end;
        region.mapping = mapping;
        region.is_program = space->entry_address - region.start < region.end - region.start;
        SW_VECTOR_PUSH(&regions, region);
    }
    sw_space_close(space);
    space->maps = maps;
    space->regions = regions;
    space->unknown_address = 0;
}

bool sw_space_learn(struct sw_space *space, uint64_t now_ns)
{
    uint64_t address = space->unknown_address;
    space->unknown_address = 0;
    if (!address || now_ns < space->next_read_ns)
        return false;
    uint64_t start_ns = sw_now_ns();
    sw_space_reload(space);
    if (!sw_space_region(space, address))
        space->next_read_ns = now_ns + (sw_now_ns() - start_ns) * FRUITLESS_READ_SPACING;
    return true;
}

struct sw_region *sw_space_region(struct sw_space *space, uint64_t address)
{
    struct sw_region *last = space->last_found;
    if (last && address >= last->start && address < last->end)
        return last;
    for (size_t low = 0, high = space->regions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct sw_region *region = &space->regions.items[middle];
        if (address < region->start)
            high = middle;
        else if (address >= region->end)
            low = middle + 1;
        else
            return space->last_found = region;
    }
    return NULL;
}

/* V8 maps its built-ins once more, beside the code that it generates. */
static uint64_t find_original(const struct sw_space *space, const struct sw_mapping *copy)
{
    uint64_t size = copy->end - copy->start;
    SW_VECTOR_EACH (region, &space->regions) {
        const struct sw_mapping *whole = region->mapping;
        uint64_t whole_size = whole->end - whole->start;
        if (copy->inode && whole->inode == copy->inode && whole->device == copy->device &&
            whole_size > size && copy->file_offset - whole->file_offset <= whole_size - size)
            return whole->start + (copy->file_offset - whole->file_offset);
    }
    return 0;
}

const struct sw_module *sw_space_module(struct sw_space *space, struct sw_region *region)
{
    if (!region->tried) {
        region->tried = true;
        region->original = find_original(space, region->mapping);
        if (region->original)
            return NULL;
        /* The maps are of now. A replay would lay an earlier library's build id over this one. */
        struct sw_memory live = sw_memory_of_process(space->memory.pid);
        struct sw_memory *memory = live.pid ? &live : &space->memory;
        region->file = sw_files_open(space->files, memory, &space->maps, region->mapping,
                                     &region->module.bias, space->batch);
        if (region->file) {
            region->module.binary = region->file->binary;
            region->module.path = region->file->path;
        }
    }
    return region->file ? &region->module : NULL;
}

uint64_t sw_space_original(struct sw_space *space, uint64_t address)
{
    struct sw_region *region = sw_space_region(space, address);
    if (!region || sw_space_module(space, region) || !region->original)
        return address;
    return region->original + (address - region->start);
}

sw_modules sw_space_modules(struct sw_space *space)
{
    sw_modules modules = {0};
    SW_VECTOR_EACH (region, &space->regions) {
        const struct sw_module *module = sw_space_module(space, region);
        if (module)
            SW_VECTOR_PUSH(&modules, *module);
    }
    return modules;
}

static bool holds(const struct sw_memory_range *range, const uint8_t *expected)
{
    return range->copied == range->size && memcmp(range->buffer, expected, range->size) == 0;
}

enum sw_space_change sw_space_check(struct sw_space *space, const struct sw_native_frame *frames,
                                    size_t count, const struct sw_binary *vouched, uint64_t now_ns)
{
    if (!space->memory.pid)
        return SW_SPACE_SAME;
    uint8_t bytes[CHECK_LIMIT][SW_FINGERPRINT_LIMIT];
    struct sw_region *regions[CHECK_LIMIT];
    struct sw_memory_range ranges[CHECK_LIMIT];
    ranges[0] = (struct sw_memory_range){space->cookie_address, bytes[0], SW_COOKIE_SIZE, 0};
    size_t used = 1;
    for (size_t i = 0; i < count && used < CHECK_LIMIT; i++) {
        struct sw_region *region = (struct sw_region *)frames[i].module;
        if (!region || region->checked_ns == now_ns || !sw_region_may_go(region) ||
            region->module.binary == vouched)
            continue;
        region->checked_ns = now_ns;
        regions[used] = region;
        ranges[used] =
            (struct sw_memory_range){region->module.bias + region->file->fingerprint_address,
                                     bytes[used], region->file->fingerprint_size, 0};
        used++;
    }
    if (used == 1 &&
        now_ns - space->cookie_checked_ns < (vouched ? VOUCHED_LASTS_NS : CHECK_LASTS_NS))
        return SW_SPACE_SAME;
    space->cookie_checked_ns = now_ns;
    sw_memory_read_ranges(&space->memory, ranges, used);
    if (!holds(&ranges[0], space->cookie))
        return SW_SPACE_REPLACED;
    enum sw_space_change change = SW_SPACE_SAME;
    for (size_t i = 1; i < used; i++) {
        /* A replay goes on after its program's end, when nothing more can be read. */
        if (ranges[i].copied < ranges[i].size &&
            !sw_space_is_forked_in(space, space->memory.pid, space->cookie_address))
            continue;
        if (!holds(&ranges[i], regions[i]->file->fingerprint)) {
            regions[i]->file = NULL; /* its inode number may have been reused as well */
            change = SW_SPACE_RELOADED;
            space->has_unloaded = true;
        }
    }
    if (change == SW_SPACE_RELOADED)
        sw_space_reload(space);
    return change;
}
