#include "profile/profile.h"

#include <string.h>

_Static_assert(sizeof(struct sw_jit_site) == 24, "sites are compared as bytes, so have no padding");

uint32_t sw_profile_jit_site(struct sw_profile *profile, const struct sw_jit_site *site)
{
    uint64_t key = sw_hash_bytes(site, sizeof *site);
    for (uint32_t number; (number = sw_map_get(&profile->jit_site_index, key)); key++)
        if (memcmp(&profile->jit_sites.items[number - 1], site, sizeof *site) == 0)
            return number;
    SW_VECTOR_PUSH(&profile->jit_sites, *site);
    sw_map_put(&profile->jit_site_index, key, profile->jit_sites.count);
    return profile->jit_sites.count;
}

uint32_t sw_profile_jit_marker(struct sw_profile *profile, const char *name,
                               const struct sw_jit_site *site)
{
    struct sw_frame frame = {.name = sw_strings_add(&profile->strings, name),
                             .kind = SW_FRAME_MARKER,
                             .flags = SW_FRAME_INTERNAL,
                             .jit_site = sw_profile_jit_site(profile, site)};
    return sw_profile_frame(profile, &frame);
}

uint32_t sw_profile_jit_address(struct sw_profile *profile, uint64_t address)
{
    return sw_profile_jit_marker(profile, "[unlogged trace]",
                                 &(struct sw_jit_site){.address = address});
}

void sw_jit_log_append(struct sw_jit_log *log, uint64_t time_ns, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (!log->stamps.count || time_ns > log->stamps.items[log->stamps.count - 1].time_ns)
        SW_VECTOR_PUSH(&log->stamps, (struct sw_jit_stamp){time_ns, log->bytes.count});
    SW_VECTOR_RESERVE(&log->bytes, log->bytes.count + size);
    memcpy(log->bytes.items + log->bytes.count, bytes, size);
    log->bytes.count += size;
}

uint8_t *sw_profile_whole_jit_log(const struct sw_profile *profile, size_t log, size_t *size)
{
    const struct sw_jit_log *part = &profile->jit_logs.items[log];
    *size = part->inherited + part->bytes.count;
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

void sw_profile_free_jit(struct sw_profile *profile)
{
    SW_VECTOR_EACH (log, &profile->jit_logs) {
        SW_VECTOR_FREE(&log->bytes);
        SW_VECTOR_FREE(&log->stamps);
    }
    SW_VECTOR_FREE(&profile->jit_logs);
    SW_VECTOR_FREE(&profile->jit_sites);
    sw_map_free(&profile->jit_site_index);
}
