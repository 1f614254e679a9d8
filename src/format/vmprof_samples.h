/* Gives vmprof's samples their threads and times, which the file has only in part. */
#pragma once

#include "format/reading.h"

struct sw_vmprof_sample {
    uint32_t count, stack;
    uint64_t thread; /* an opaque value */
    uint64_t resident_kb;
    uint64_t clock_ns; /* of the process's CPU time, or else monotonic */
};

struct sw_vmprof_lane {
    uint64_t end_ns;   /* of its last span */
    uint64_t clock_ns; /* of its last sample */
};

/* Set the first four members and zero the rest. */
struct sw_vmprof_samples {
    struct sw_reading *reading;
    uint64_t period_ns;
    bool is_real_time, has_clock;
    uint64_t first_clock_ns;
    struct sw_memory_reading memory; /* the last */
    struct sw_map threads;           /* a value to its thread + 1 */
    /* A real-time timer samples each thread, and a CPU timer the process: so one lane, then. */
    SW_VECTOR(struct sw_vmprof_lane) lanes;
};

void sw_vmprof_samples_add(struct sw_vmprof_samples *samples,
                           const struct sw_vmprof_sample *sample);

/* Takes the durations away if the period is one that the timer cannot be trusted to have kept. */
void sw_vmprof_samples_doubt_period(struct sw_vmprof_samples *samples);

void sw_vmprof_samples_free(struct sw_vmprof_samples *samples);
