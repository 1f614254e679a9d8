/* The asyncio tasks of one loop, like ones grouped: at one moment, or over a recording. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"
#include "vm/tasks.h"

/* In a recording's await chains, each task begins with `[task]` or `[task NAME]`. */
#define SW_MARKER_TASK "[task"

struct sw_task_phase_words {
    const char *name;
    const char *marker; /* that follows such a task's frames in a recording, or NULL */
};

extern const struct sw_task_phase_words sw_task_phases[SW_PHASE_COUNT];

struct sw_task_awaiter {
    uint32_t group;
    const char *via; /* "await", "gather" and so on; NULL in a recording */
};

struct sw_task_group {
    double tasks; /* over a recording, the average */
    enum sw_task_phase phase;
    const char *awaited; /* the type of the object at the chain's end, or NULL */
    const char **names;  /* one for each task; in a recording, one pattern or none */
    uint32_t *frames;    /* of a profile, outermost first */
    struct sw_task_awaiter *awaiters;
    uint32_t name_count, frame_count, awaiter_count;
    bool has_parent; /* it is shown under its first awaiter */
    uint32_t depth;  /* how many such parents it has */
};

/* All of it lives in somebody's arena. */
struct sw_task_groups {
    struct sw_task_group *items;
    size_t count;
};

/* Given each parent before its children, puts them in depth-first order, with the branch that has
 * the most tasks first, and sets `depth`. */
void sw_task_groups_order(struct sw_task_groups *groups);

/* A thread's loop in a recording. */
struct sw_task_loop {
    uint32_t thread;
    struct sw_task_groups groups;
};

/* A zeroed one is empty. */
struct sw_task_loops {
    SW_VECTOR(struct sw_task_loop) all;
    struct sw_arena arena;
};

struct sw_task_loops sw_task_loops_of(const struct sw_profile *profile);
void sw_task_loops_free(struct sw_task_loops *loops);
