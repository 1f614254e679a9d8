#include "profile/profile.h"
#include "profile/runtime.h"

#include <string.h>

_Static_assert(sizeof(struct sw_jit_spot) == 24, "spots are compared as bytes, so have no padding");

uint32_t sw_profile_jit_spot(struct sw_profile *profile, const struct sw_jit_spot *spot)
{
    uint64_t key = sw_hash_bytes(spot, sizeof *spot);
    for (uint32_t number; (number = sw_map_get(&profile->jit_spot_index, key)); key++)
        if (memcmp(&profile->jit_spots.items[number - 1], spot, sizeof *spot) == 0)
            return number;
    SW_VECTOR_PUSH(&profile->jit_spots, *spot);
    sw_map_put(&profile->jit_spot_index, key, profile->jit_spots.count);
    return profile->jit_spots.count;
}

uint32_t sw_profile_jit_marker(struct sw_profile *profile, const char *name,
                               const struct sw_jit_spot *spot)
{
    struct sw_frame frame = {.name = sw_strings_add(&profile->strings, name),
                             .kind = SW_FRAME_MARKER,
                             .flags = SW_FRAME_INTERNAL,
                             .jit_spot = sw_profile_jit_spot(profile, spot)};
    return sw_profile_frame(profile, &frame);
}

uint32_t sw_profile_jit_address(struct sw_profile *profile, uint64_t address)
{
    return sw_profile_jit_marker(profile, "[unlogged trace]",
                                 &(struct sw_jit_spot){.address = address});
}

struct sw_jit_log *sw_profile_add_jit_log(struct sw_profile *profile, struct sw_jit_log log)
{
    if (log.parent > profile->jit_logs.count ||
        log.inherited >
            (log.parent ? sw_jit_log_size(&profile->jit_logs.items[log.parent - 1]) : 0))
        return NULL;
    if (log.inherited > SW_JIT_INHERITED_LIMIT - profile->jit_inherited)
        log = (struct sw_jit_log){log.pid, .start_ns = log.start_ns, .is_cut = true};
    profile->jit_inherited += log.inherited;
    SW_VECTOR_PUSH(&profile->jit_logs, log);
    return &profile->jit_logs.items[profile->jit_logs.count - 1];
}

void sw_profile_extend_jit_log(struct sw_profile *profile, struct sw_jit_log *log, uint64_t time_ns,
                               const void *bytes, size_t size)
{
    log->is_cut |= size > SW_JIT_BYTE_LIMIT - profile->jit_bytes;
    if (!size || log->is_cut)
        return;
    profile->jit_bytes += size;
    if (!log->stamps.count || time_ns > log->stamps.items[log->stamps.count - 1].time_ns)
        SW_VECTOR_PUSH(&log->stamps, (struct sw_jit_stamp){time_ns, log->bytes.count});
    SW_VECTOR_RESERVE(&log->bytes, log->bytes.count + size);
    memcpy(log->bytes.items + log->bytes.count, bytes, size);
    log->bytes.count += size;
}

uint8_t *sw_profile_whole_jit_log(const struct sw_profile *profile, size_t log, size_t *size)
{
    const struct sw_jit_log *part = &profile->jit_logs.items[log];
    *size = sw_jit_log_size(part);
    uint8_t *whole = sw_alloc(*size, 1);
    for (size_t end = *size; end; part = &profile->jit_logs.items[part->parent - 1]) {
        if (end > part->inherited)
            memcpy(whole + part->inherited, part->bytes.items, end - part->inherited);
        end = SW_MIN(end, part->inherited);
        if (!part->parent)
            break;
    }
    return whole;
}

uint64_t sw_jit_log_size_at(const struct sw_jit_log *log, uint64_t time_ns)
{
    size_t low = 0, high = log->stamps.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (log->stamps.items[middle].time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return log->inherited +
           (low < log->stamps.count ? log->stamps.items[low].offset : log->bytes.count);
}

static void copy_contents(struct sw_profile *profile, struct sw_jit_log *copy,
                          const struct sw_jit_log *log, uint64_t offset_ns)
{
    SW_VECTOR_EACH (stamp, &log->stamps) {
        bool is_last = stamp == &log->stamps.items[log->stamps.count - 1];
        sw_profile_extend_jit_log(profile, copy, stamp->time_ns + offset_ns,
                                  log->bytes.items + stamp->offset,
                                  (is_last ? log->bytes.count : stamp[1].offset) - stamp->offset);
    }
    SW_VECTOR_EACH (each, &log->compilations)
        SW_VECTOR_PUSH(&copy->compilations,
                       (struct sw_jit_compilation){each->time_ns + offset_ns, each->duration_ns,
                                                   each->position});
    copy->is_cut |= log->is_cut;
}

void sw_profile_copy_jit_logs(struct sw_profile *profile, const struct sw_profile *from,
                              uint64_t offset_ns)
{
    uint32_t first = profile->jit_logs.count;
    SW_VECTOR_EACH (log, &from->jit_logs) {
        struct sw_jit_log empty = {log->pid, log->parent ? first + log->parent : 0, log->inherited,
                                   .start_ns = log->start_ns + offset_ns};
        struct sw_jit_log *copy = sw_profile_add_jit_log(profile, empty);
        if (copy)
            copy_contents(profile, copy, log, offset_ns);
        else
            sw_profile_add_jit_log(profile, (struct sw_jit_log){log->pid, .is_cut = true});
    }
}

static uint64_t time_since(uint64_t time_ns, uint64_t from_ns)
{
    return time_ns - SW_MIN(time_ns, from_ns);
}

void sw_profile_clip_jit_logs(struct sw_profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    SW_VECTOR_EACH (log, &profile->jit_logs) {
        log->start_ns = time_since(log->start_ns, from_ns);
        SW_VECTOR_EACH (stamp, &log->stamps)
            stamp->time_ns = time_since(stamp->time_ns, from_ns);
        SW_VECTOR_KEEP(each, &log->compilations, each->time_ns >= from_ns && each->time_ns < to_ns);
        SW_VECTOR_EACH (each, &log->compilations)
            each->time_ns -= from_ns;
    }
}

bool sw_process_is_pypy(const struct sw_profile *profile, const struct sw_profile_process *process)
{
    return sw_runtime_is_pypy(sw_strings_get(&profile->strings, process->runtime));
}

void sw_profile_free_jit(struct sw_profile *profile)
{
    SW_VECTOR_EACH (log, &profile->jit_logs) {
        SW_VECTOR_FREE(&log->bytes);
        SW_VECTOR_FREE(&log->stamps);
        SW_VECTOR_FREE(&log->compilations);
    }
    SW_VECTOR_FREE(&profile->jit_logs);
    SW_VECTOR_FREE(&profile->jit_spots);
    sw_map_free(&profile->jit_spot_index);
}
