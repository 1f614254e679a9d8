#include "tap/gather.h"

#include "base/alloc.h"
#include "tap/machine.h"

#include <string.h>

enum {
    /* Both divide a page, so such a run can be read whole or not at all. */
    SHORT_RUN = 4 * SW_GRAIN_SIZE,
    LONG_RUN = 16 * SW_GRAIN_SIZE,
    OLDEST = 32, /* samples for which an unread grain stays in the plan */
    UNREAD = 255,
    NOWHERE = -1,
};

static uint64_t *address_of(const struct sw_gather_work *work, size_t grain)
{
    return work->end - 1 - grain;
}

static uint8_t *bytes_of(const struct sw_gather_work *work, size_t grain)
{
    return work->cell + work->head->grains_offset + grain * SW_GRAIN_SIZE;
}

static bool has_room(const struct sw_gather_work *work, size_t grains)
{
    size_t count = work->head->grain_count + grains;
    return bytes_of(work, count) <= (uint8_t *)address_of(work, count);
}

/* We write to ourselves, and do not read, because the kernel pins only the pages of the other end,
 * which are few. Returns how many bytes came before the first that is not readable. */
static size_t copy(const struct sw_gather_work *work, const struct iovec *sources, size_t count,
                   void *to, size_t size)
{
    pid_t tid = (pid_t)work->head->owner;
    struct iovec destination = {to, size};
    long copied =
        SW_SYSTEM_CALL(process_vm_writev, tid, (long)sources, (long)count, (long)&destination, 1);
    return copied < 0 ? 0 : (size_t)copied;
}

static uint16_t *index_entry(struct sw_gather_work *work, uint64_t address)
{
    for (size_t at = (address / SW_GRAIN_SIZE * 0x9e3779b97f4a7c15U) >> 40;; at++) {
        uint16_t *entry = &work->tables->index[at % SW_GATHER_INDEX_SIZE];
        if (!*entry || *address_of(work, *entry - 1) == address)
            return entry;
    }
}

static void add_grain(struct sw_gather_work *work, uint64_t address, uint8_t age)
{
    size_t grain = work->head->grain_count++;
    *address_of(work, grain) = address;
    if (grain >= SW_GATHER_TRACKED)
        return;
    uint16_t *entry = index_entry(work, address);
    work->tables->ages[grain] = *entry ? UNREAD : age;
    if (!*entry)
        *entry = grain + 1;
}

static bool fetch_run(struct sw_gather_work *work, uint64_t address)
{
    size_t first = work->head->grain_count;
    size_t size = first < SW_GATHER_TRACKED ? SHORT_RUN : LONG_RUN;
    work->is_full |= !has_room(work, size / SW_GRAIN_SIZE);
    address -= address % size;
    struct iovec source = {(void *)(uintptr_t)address, size};
    if (work->is_full || copy(work, &source, 1, bytes_of(work, first), size) < size)
        return false;
    work->run_start = first;
    for (size_t done = 0; done < size; done += SW_GRAIN_SIZE)
        add_grain(work, address + done, UNREAD);
    return true;
}

/* A deep stack goes beyond what is tracked, but mostly stays within the last runs. */
static long find_grain(struct sw_gather_work *work, uint64_t address)
{
    size_t tracked = *index_entry(work, address);
    if (tracked) {
        work->tables->ages[tracked - 1] = 0;
        return (long)tracked - 1;
    }
    size_t oldest = SW_MAX(work->run_start, SW_GATHER_TRACKED + 2 * LONG_RUN / SW_GRAIN_SIZE) -
                    2 * LONG_RUN / SW_GRAIN_SIZE;
    for (size_t grain = work->head->grain_count; grain-- > oldest;)
        if (*address_of(work, grain) == address)
            return (long)grain;
    return NOWHERE;
}

static bool read_grains(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    struct sw_gather_work *work = (struct sw_gather_work *)reader;
    for (size_t done = 0; done < size;) {
        size_t within = (address + done) % SW_GRAIN_SIZE;
        uint64_t start = address + done - within;
        long grain = find_grain(work, start);
        if (grain == NOWHERE && fetch_run(work, start))
            grain = find_grain(work, start);
        if (grain == NOWHERE)
            return false;
        size_t part = SW_MIN(size - done, SW_GRAIN_SIZE - within);
        if (buffer)
            memcpy((uint8_t *)buffer + done, bytes_of(work, grain) + within, part);
        reader->window = (struct sw_window){start, SW_GRAIN_SIZE, bytes_of(work, grain)};
        done += part;
    }
    return true;
}

/* The sources lie end to end in the cell. One that is cut short costs another call for the rest. */
static void fetch_planned(struct sw_gather_work *work, const uint64_t *plan, size_t planned,
                          size_t count)
{
    struct sw_cell *head = work->head;
    uint8_t *to = work->cell + SW_CELL_STACK_OFFSET;
    uint8_t *limit = bytes_of(work, planned);
    for (size_t next = 0; next < count;) {
        size_t left = copy(work, work->tables->sources + next, count - next, to, limit - to);
        for (bool whole = true; whole && next < count; next++) {
            size_t wanted = work->tables->sources[next].iov_len;
            size_t got = SW_MIN(left, wanted);
            whole = got == wanted;
            left -= got;
            if (next < 2) {
                head->stack_sizes[next] = got;
                to += got;
                head->grains_offset = to - work->cell;
                continue;
            }
            uint64_t start = (uintptr_t)work->tables->sources[next].iov_base;
            for (size_t at = 0; whole && at < wanted; at += SW_GRAIN_SIZE)
                add_grain(work, start + at, plan[at / SW_GRAIN_SIZE] % SW_GRAIN_SIZE + 1);
            plan += wanted / SW_GRAIN_SIZE;
            to += whole ? got : 0;
        }
    }
}

/* Each source costs the kernel more than its bytes do, so neighbours in a page share one. */
static size_t list_sources(struct iovec *sources, const uint64_t *plan, size_t planned)
{
    size_t count = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < planned; i++) {
        uint64_t start = plan[i] - plan[i] % SW_GRAIN_SIZE;
        if (start != end || start % LONG_RUN == 0)
            sources[count++] = (struct iovec){(void *)(uintptr_t)start, 0};
        sources[count - 1].iov_len += SW_GRAIN_SIZE;
        end = start + SW_GRAIN_SIZE;
    }
    return count;
}

void sw_gather_begin(struct sw_gather_work *work, struct sw_cell *head, void *cell, size_t size,
                     const struct sw_seat *seat)
{
    *work =
        (struct sw_gather_work){.reader.read = read_grains,
                                .head = head,
                                .cell = cell,
                                .end = (uint64_t *)((uint8_t *)cell + size),
                                .tables = (struct sw_gather_tables *)((struct sw_cell *)cell + 1)};
    memset(work->tables->index, 0, sizeof work->tables->index);
    head->grain_count = 0;
    head->grains_offset = SW_CELL_STACK_OFFSET + head->stack_sizes[0] + head->stack_sizes[1];

    size_t planned = SW_MIN(seat->plan_count, SW_PLAN_LIMIT);
    for (size_t i = 0; i < 2; i++)
        work->tables->sources[i] =
            (struct iovec){(void *)(uintptr_t)head->stack_addresses[i], head->stack_sizes[i]};
    size_t count = 2 + list_sources(work->tables->sources + 2, seat->plan, planned);
    fetch_planned(work, seat->plan, planned, count);
}

void *sw_gather_make(struct sw_gather_work *work, uint64_t address)
{
    work->is_full |= !has_room(work, 1);
    if (work->is_full)
        return NULL;
    add_grain(work, address, UNREAD);
    return bytes_of(work, work->head->grain_count - 1);
}

void sw_gather_end(const struct sw_gather_work *work, struct sw_seat *seat)
{
    size_t tracked = SW_MIN(work->head->grain_count, SW_GATHER_TRACKED);
    size_t count = 0;
    for (size_t grain = 0; grain < tracked && count < SW_PLAN_LIMIT; grain++) {
        if (work->tables->ages[grain] > OLDEST)
            continue;
        /* By address. All but the new ones came in that order. */
        uint64_t entry = *address_of(work, grain) + work->tables->ages[grain];
        size_t at = count++;
        for (; at && seat->plan[at - 1] > entry; at--)
            seat->plan[at] = seat->plan[at - 1];
        seat->plan[at] = entry;
    }
    seat->plan_count = count;
    memcpy(work->cell, work->head, sizeof *work->head);
}
