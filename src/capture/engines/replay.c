#include "capture/engines/replay.h"

#include "base/clock.h"
#include "tap/listing.h"
#include "vm/custom/custom.h"

#include <string.h>

enum {
    TRIES = 3, /* the first may only find that a cached code object or library has gone */
    WORD_SIZE = 8,
};

_Static_assert(SW_GRAIN_SIZE / WORD_SIZE <= 32, "a grain's words have a bit each");

static struct sw_replayed_grain *index_entry(const struct sw_replay *replay, uint64_t address)
{
    for (size_t at = sw_hash_word(address);; at++) {
        struct sw_replayed_grain *entry = &replay->index.items[at & replay->index_mask];
        if (entry->stamp != replay->stamp || entry->address == address)
            return entry;
    }
}

/* The bits of the words that these bytes of a grain lie in. */
static uint32_t words_of(size_t within, size_t size)
{
    size_t end = (within + size + WORD_SIZE - 1) / WORD_SIZE;
    return (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << within / WORD_SIZE));
}

void sw_replay_begin(struct sw_replay *replay, size_t grain_count)
{
    size_t size = 256;
    while (size < 2 * grain_count)
        size *= 2;
    while (replay->index.count < size)
        SW_VECTOR_PUSH(&replay->index, {0});
    replay->index_mask = size - 1;
    replay->stamp++;
    replay->grains.count = 0;
}

void sw_replay_add(struct sw_replay *replay, uint64_t address, struct sw_bytes bytes)
{
    for (size_t done = 0, part; done < bytes.size; done += part) {
        size_t within = (address + done) % SW_GRAIN_SIZE;
        part = SW_MIN(bytes.size - done, SW_GRAIN_SIZE - within);
        struct sw_replayed_grain *grain = index_entry(replay, address + done - within);
        if (grain->stamp != replay->stamp) {
            *grain = (struct sw_replayed_grain){address + done - within, replay->stamp,
                                                replay->grains.count / SW_GRAIN_SIZE, 0};
            SW_VECTOR_RESERVE(&replay->grains, replay->grains.count + SW_GRAIN_SIZE);
            replay->grains.count += SW_GRAIN_SIZE;
        }
        if (!(words_of(within, part) & ~grain->words))
            continue;
        grain->words |= words_of(within, part);
        memcpy(replay->grains.items + (size_t)grain->number * SW_GRAIN_SIZE + within,
               bytes.data + done, part);
    }
}

/* The bytes from an address on that the sample has, at most `*size` and within one grain. Returns
 * NULL if it lacks the first, and either way sets `*size` to how far the same holds. */
static const uint8_t *find_run(const struct sw_replay *replay, uint64_t address, size_t *size)
{
    size_t within = address % SW_GRAIN_SIZE;
    const struct sw_replayed_grain *grain = index_entry(replay, address - within);
    *size = SW_MIN(*size, SW_GRAIN_SIZE - within);
    if (grain->stamp != replay->stamp)
        return NULL;
    bool has_first = grain->words >> within / WORD_SIZE & 1;
    uint32_t others = (has_first ? ~grain->words : grain->words) & words_of(within, *size);
    if (others)
        *size = (size_t)__builtin_ctz(others) * WORD_SIZE - within;
    return has_first ? replay->grains.items + (size_t)grain->number * SW_GRAIN_SIZE + within : NULL;
}

static bool find(const struct sw_replay *replay, uint64_t address)
{
    return find_run(replay, address, &(size_t){1});
}

/* Puts what the sample has over the range. Returns whether that is all of it. */
static bool overlay(const struct sw_replay *replay, struct sw_memory_range *range)
{
    bool whole = true;
    for (size_t done = 0, part; done < range->size; done += part) {
        part = range->size - done;
        const uint8_t *bytes = find_run(replay, range->address + done, &part);
        if (bytes)
            memcpy((uint8_t *)range->buffer + done, bytes, part);
        if (bytes && range->copied >= done)
            range->copied = SW_MAX(range->copied, done + part);
        whole = whole && bytes;
    }
    return whole;
}

bool sw_replay_read(const struct sw_replay *replay, uint64_t address, void *buffer, size_t size)
{
    return overlay(replay, &(struct sw_memory_range){address, buffer, size, 0});
}

static void read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    struct sw_replay *replay = memory->source;
    size_t first_missing = count;
    for (size_t i = 0; i < count && first_missing == count; i++) {
        ranges[i].copied = 0;
        if (!overlay(replay, &ranges[i]))
            first_missing = i;
    }
    if (first_missing < count)
        sw_memory_read_ranges(&replay->live, ranges + first_missing, count - first_missing);
    for (size_t i = first_missing; i < count; i++)
        overlay(replay, &ranges[i]);
}

static bool try_once(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
                     const struct sw_replayed *copy)
{
    struct sw_raw_sample *sample = &intake->sample;
    /* Frames that the handler did not know of would be those of a later moment. */
    if (!sw_intake_copy_from(intake, thread, &thread->process->space.memory.reader) ||
        (sample->vm.count && !find(replay, sample->vm.frames[0].address)))
        return false;
    memcpy(sample->stack, copy->stack, sizeof sample->stack);
    sample->registers = copy->registers;
    sw_sample_place_thread(sample, &copy->registers);
    /* A main loop's stack is unwound in any case, so that the handler learns where it ends. */
    sample->registers.known = intake->native || copy->stack[0].size ? SW_ALL_REGISTERS : 0;
    return sw_intake_weave(intake, thread);
}

static void watch_library(_Atomic uint64_t *libraries, uint64_t address)
{
    size_t at = 0;
    while (at < SW_LIBRARY_LIMIT && libraries[at] && libraries[at] != address)
        at++;
    libraries[at < SW_LIBRARY_LIMIT ? at : sw_now_ns() % SW_LIBRARY_LIMIT] = address;
}

/* Another library may have taken the place of one that the sample was in. That shows if the handler
 * copied its fingerprint, as it will from now on. Returns whether it did so for all of them. */
static bool knew_libraries(const struct sw_replay *replay, const struct sw_intake *intake,
                           const struct sw_vm *vm, _Atomic uint64_t *libraries)
{
    const struct sw_unwinding *native = &intake->weaver.unwinding;
    bool all = true;
    for (size_t i = 0; i < native->count; i++) {
        const struct sw_region *region = (const struct sw_region *)native->frames[i].module;
        if (!region || !sw_region_may_go(region) || (vm && region->module.binary == vm->binary))
            continue;
        uint64_t address = region->module.bias + region->file->fingerprint_address;
        if (!find(replay, address)) {
            watch_library(libraries, address);
            all = false;
        }
    }
    return all;
}

bool sw_replay_weave(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
                     const struct sw_replayed *copy)
{
    struct sw_process *process = thread->process;
    replay->live = process->space.memory;
    process->space.memory = sw_memory_of(read_ranges, replay->live.pid, replay);
    struct sw_vm *listed = find(replay, SW_LISTING_ADDRESS)
                               ? sw_custom_vm_of_listing(&process->space.memory, process->vm)
                               : NULL;
    if (listed)
        sw_process_adopt_vm(process, listed);
    thread->vm.is_in_handler = true;
    bool woven = false;
    for (int tries = 0; tries < TRIES && !woven && process->has_program; tries++) {
        /* A code object is trusted for a moment after it was checked. That moment is the
         * target's, however quickly we work through its cells; and each try checks anew. */
        process->session->now_ns = SW_MIN(copy->time_ns, sw_now_ns()) + (uint64_t)tries;
        woven = try_once(replay, intake, thread, copy);
    }
    if (woven && intake->native && !knew_libraries(replay, intake, process->vm, copy->libraries) &&
        (!copy->trusts_libraries || process->space.has_unloaded)) {
        intake->sample.registers.known = 0;
        intake->sample.c_frames_withheld = true;
        woven = sw_intake_weave(intake, thread);
    }
    thread->vm.is_in_handler = false;
    process->space.memory = replay->live;
    process->session->now_ns = sw_now_ns();
    return woven;
}

static bool is_sound(const struct sw_cell *head, size_t size)
{
    uint64_t stack_end =
        SW_CELL_STACK_OFFSET + (uint64_t)head->stack_sizes[0] + head->stack_sizes[1];
    uint64_t grains_size = (uint64_t)head->grain_count * (SW_GRAIN_SIZE + sizeof(uint64_t));
    return stack_end <= head->grains_offset && head->grains_offset + grains_size <= size;
}

bool sw_replay_cell(struct sw_replay *replay, struct sw_intake *intake, struct sw_thread *thread,
                    struct sw_seat *seat, const struct sw_cell *head, struct sw_bytes cell)
{
    if (!is_sound(head, cell.size))
        return false;
    sw_replay_begin(replay, head->grain_count);
    const uint8_t *grains = cell.data + head->grains_offset;
    const uint64_t *end = (const uint64_t *)(cell.data + cell.size);
    for (size_t number = 0; number < head->grain_count; number++)
        sw_replay_add(replay, *(end - 1 - number) & -(uint64_t)SW_GRAIN_SIZE,
                      (struct sw_bytes){grains + number * SW_GRAIN_SIZE, SW_GRAIN_SIZE});
    struct sw_replayed copy = {head->time_ns, head->registers, .libraries = seat->libraries};
    const uint8_t *bytes = cell.data + SW_CELL_STACK_OFFSET;
    for (size_t i = 0; i < 2; bytes += head->stack_sizes[i++])
        copy.stack[i] =
            (struct sw_stack_copy){head->stack_addresses[i], bytes, head->stack_sizes[i]};
    return sw_replay_weave(replay, intake, thread, &copy);
}

void sw_replay_free(struct sw_replay *replay)
{
    SW_VECTOR_FREE(&replay->grains);
    SW_VECTOR_FREE(&replay->index);
}
