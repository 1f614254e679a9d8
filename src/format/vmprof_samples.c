#include "format/vmprof_samples.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LARGEST_TID = 1 << 22,
    USUAL_TICK_NS = 4 * 1000 * 1000,
    /* vmprof's own limit, so that a stop in a debugger is not laid on one frame. */
    LONGEST_GAP_NS = 1000 * 1000 * 1000,
};

/* CPython's value is an address, so such threads are numbered as they appear. */
static uint32_t thread_of(struct sw_vmprof_samples *samples, uint64_t value)
{
    uint32_t number = sw_map_get(&samples->threads, value);
    if (number)
        return number - 1;
    struct sw_profile *profile = samples->reading->profile;
    struct sw_profile_thread thread = {.tid = (int32_t)value};
    if (value > LARGEST_TID) {
        char name[24];
        snprintf(name, sizeof name, "0x%" PRIx64, value);
        thread.tid = (int32_t)profile->threads.count + 1;
        thread.name = sw_strings_add(&profile->strings, name);
    }
    SW_VECTOR_PUSH(&profile->threads, thread);
    SW_VECTOR_PUSH(&samples->lanes, (struct sw_vmprof_lane){0});
    sw_map_put(&samples->threads, value, profile->threads.count);
    return profile->threads.count - 1;
}

/* A sample stands for the time since the one before, as vmprof itself has it. */
static void time_by_clock(struct sw_vmprof_samples *samples, struct sw_vmprof_lane *lane,
                          uint64_t clock_ns, struct sw_span *span)
{
    if (!samples->first_clock_ns)
        samples->first_clock_ns = clock_ns;
    if (clock_ns <= lane->clock_ns)
        return;
    uint64_t gap_ns = lane->clock_ns ? SW_MIN(clock_ns - lane->clock_ns, LONGEST_GAP_NS) : 0;
    span->duration_ns = SW_MAX(span->duration_ns, gap_ns);
    if (samples->is_real_time && clock_ns >= samples->first_clock_ns + span->duration_ns)
        span->time_ns = SW_MAX(span->time_ns, clock_ns - samples->first_clock_ns -
                                                  span->duration_ns + samples->period_ns);
    lane->clock_ns = clock_ns;
}

/* The file does not say which thread caused a rise, so it goes to the sample that first shows it.
 * No two readings get the same time, which would hide their order. */
static void add_memory(struct sw_vmprof_samples *samples, const struct sw_span *span,
                       uint64_t bytes)
{
    struct sw_memory_reading last = samples->memory;
    if (bytes == last.resident_bytes)
        return;
    uint64_t time_ns = SW_MAX(span->time_ns, last.time_ns + (last.resident_bytes != 0));
    samples->memory = (struct sw_memory_reading){time_ns, bytes, 0};
    sw_reading_add_memory(samples->reading, samples->memory);
    if (last.resident_bytes && bytes > last.resident_bytes)
        sw_reading_add_rise(samples->reading,
                            (struct sw_rise){time_ns, bytes - last.resident_bytes,
                                             last.resident_bytes, span->thread, span->stack});
}

void sw_vmprof_samples_add(struct sw_vmprof_samples *samples, const struct sw_vmprof_sample *sample)
{
    uint32_t thread = thread_of(samples, sample->thread);
    struct sw_vmprof_lane *lane = &samples->lanes.items[samples->is_real_time ? thread : 0];
    struct sw_span span = {lane->end_ns,  sample->count * samples->period_ns,
                           sample->count, thread,
                           sample->stack, SW_STATE_UNKNOWN};
    if (samples->has_clock)
        time_by_clock(samples, lane, sample->clock_ns, &span);
    lane->end_ns = span.time_ns + span.duration_ns;
    sw_reading_add_span(samples->reading, &span);
    if (sample->resident_kb && sample->resident_kb <= INT32_MAX * UINT64_C(1024))
        add_memory(samples, &span, sample->resident_kb * 1024);
}

/* A CPU timer fires on the kernel's tick, whatever was asked: vmprof's default of 990 us usually
 * gives 4 ms. Only samples that fill the elapsed time show that a shorter period was kept. */
void sw_vmprof_samples_doubt_period(struct sw_vmprof_samples *samples)
{
    struct sw_profile *profile = samples->reading->profile;
    if (samples->is_real_time || samples->has_clock || samples->period_ns >= USUAL_TICK_NS ||
        !samples->lanes.count)
        return;
    uint64_t elapsed_ns = profile->counters.elapsed_ns;
    if (elapsed_ns && samples->lanes.items[0].end_ns >= elapsed_ns / 4 * 3)
        return;
    SW_VECTOR_EACH (span, &profile->spans)
        span->duration_ns = 0;
}

void sw_vmprof_samples_free(struct sw_vmprof_samples *samples)
{
    sw_map_free(&samples->threads);
    SW_VECTOR_FREE(&samples->lanes);
}
