/* An engine samples threads that are running. Sleeping ones are read the same way under all. */
#pragma once

#include "capture/intake.h"

struct sw_family;

struct sw_engine {
    const char *name;
    bool native; /* it gives C frames */
    bool stops_threads;
    bool needs_board;
    bool needs_bpf;
    bool works_inside; /* on the thread itself, and so in processes without a VM too */
    uint64_t rest_ns;  /* that the target is left alone between ticks, whatever the rate */
    uint64_t trust_ns; /* for which a thread that was running need not be looked up again */
    /* For one whose ticks can outrun its samples, and would then claim a rate that it lacks. */
    uint32_t highest_rate_hz;

    /* Whether it can record this process; if not, says what to do. */
    bool (*check)(pid_t pid, struct sw_error *error);

    /* The rest are called on the sampling thread. `start` returns the engine's state. */
    void *(*start)(struct sw_intake *intake, struct sw_family *family);
    void (*sample)(void *state, struct sw_thread *thread);
    /* Both optional. The first is called at the start of each tick. */
    void (*collect)(void *state);
    void (*note_sleeper)(void *state, struct sw_thread *thread);
    /* For an engine that can record our own process. The first returns whether the sample that a
     * waiting thread took of itself was recorded; the second stops all that costs the threads time,
     * until they are sampled again. */
    bool (*receive)(void *state, struct sw_thread *caller);
    void (*rest)(void *state);
    /* Optional. Waits for samples that are on their way, at most until the time given, and returns
     * false at once if there are none. */
    bool (*wait)(void *state, uint64_t until_ns);
    void (*stop)(void *state);
};

extern const struct sw_engine sw_pause_engine, sw_peek_engine, sw_signal_engine, sw_bpf_engine;

/* The engine that the options name, or else the best that can be had here. Sets `*bpf`, which the
 * caller closes, if that needs it. */
const struct sw_engine *sw_engine_choose(const struct sw_recorder_options *options,
                                         struct sw_bpf **bpf, struct sw_error *error);

/* Samples a running thread's VM frames without stopping it. */
void sw_peek_sample(struct sw_intake *intake, struct sw_thread *thread);
