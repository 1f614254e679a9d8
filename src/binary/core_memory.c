#include "binary/core_file.h"

#include <elf.h>
#include <unistd.h>

const struct sw_core_area *sw_core_area(const struct sw_core *core, uint64_t address)
{
    for (size_t low = 0, high = core->areas.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct sw_core_area *area = &core->areas.items[middle];
        if (address < area->start)
            high = middle;
        else if (address >= area->end)
            low = middle + 1;
        else
            return area;
    }
    return NULL;
}

static size_t read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    ssize_t count = fd < 0 || offset > INT64_MAX ? 0 : pread(fd, buffer, size, (off_t)offset);
    return count < 0 ? 0 : (size_t)count;
}

/* Returns how many bytes it could read from one place. */
static size_t read_part(const struct sw_core *core, uint64_t address, void *buffer, size_t size)
{
    const struct sw_core_area *area = sw_core_area(core, address);
    if (!area)
        return 0;
    uint64_t within = address - area->start;
    size = SW_MIN(size, area->end - address);
    if (within < area->stored) {
        size = SW_MIN(size, area->stored - within);
        size_t count = read_at(core->fd, area->offset + within, buffer, size);
        /* Of what was cut off, only a file's head is sure to be as the file has it. */
        if (count || area->file_offset || area->flags & PF_W)
            return count;
    }
    return read_at(core->files.items[area->path], area->file_offset + within, buffer, size);
}

static void read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    for (struct sw_memory_range *range = ranges; count--; range++) {
        size_t part = 1;
        for (range->copied = 0; part && range->copied < range->size; range->copied += part)
            part = read_part(memory->source, range->address + range->copied,
                             (char *)range->buffer + range->copied, range->size - range->copied);
    }
}

struct sw_memory sw_core_memory(struct sw_core *core)
{
    return sw_memory_of(read_ranges, 0, core);
}
