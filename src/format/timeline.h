/* A profile's spans by thread and in the order of time, as a timeline draws them. */
#pragma once

#include "format/export.h"

/* A thread that has spans. Each has a duration, and starts no sooner than the last one ends. */
struct sw_track {
    struct sw_span *items;
    size_t count;
    const struct sw_profile_thread *thread;
    const struct sw_profile_process *process;
    /* The real ids, unless they are unknown or taken already: tools tell threads apart by them. */
    uint32_t pid, tid;
    bool starts_process; /* the tracks of one process are next to each other */
};

struct sw_timeline {
    SW_VECTOR(struct sw_track) tracks;
    struct sw_span *spans;
    uint64_t end_ns;
};

struct sw_timeline sw_timeline_build(const struct sw_export *export);
void sw_timeline_free(struct sw_timeline *timeline);
