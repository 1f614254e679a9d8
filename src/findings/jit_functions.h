/* How each Python function's own samples were run, in the PyPy processes of a profile. */
#pragma once

#include "profile/filter.h"

enum sw_jit_work {
    SW_JIT_OTHER, /* the collector, or no Python at all */
    SW_JIT_COMPILED,
    SW_JIT_BYTECODE, /* the interpreter itself */
    SW_JIT_BUILT_IN, /* what it calls, from adding two numbers to sorting a million */
    SW_JIT_BLACKHOLE,
    SW_JIT_TRACING,
    SW_JIT_COMPILING,
    SW_JIT_WORK_COUNT,
};

static inline bool sw_jit_is_its_own(enum sw_jit_work work)
{
    return work == SW_JIT_TRACING || work == SW_JIT_COMPILING;
}

struct sw_jit_function {
    const struct sw_frame *hottest; /* of its frames that were not compiled, if there are any */
    uint64_t hottest_samples;
    uint64_t samples[SW_JIT_WORK_COUNT];
    uint32_t stacks;   /* different ones, of those samples that were not compiled */
    uint32_t namesake; /* + 1: an earlier one of the same file and name */
    bool is_explained; /* a finding has told why it is not compiled */
};

struct sw_jit_functions {
    const struct sw_profile *profile;
    SW_VECTOR(struct sw_jit_function) all;
    struct sw_map by_name;
    bool has_c_frames;
};

/* What a stack is doing, and for which Python frame (+ 1). */
struct sw_jit_doing {
    uint32_t frame;
    enum sw_jit_work work;
};

/* By stack, for the caller to free. */
struct sw_jit_doing *sw_jit_doings(const struct sw_profile *profile);

struct sw_jit_functions sw_jit_functions_tally(const struct sw_profile *profile, enum sw_mode mode);

/* The function that a log's line is in, or NULL if it has no samples. */
struct sw_jit_function *sw_jit_function_at(const struct sw_jit_functions *functions,
                                           const char *file, const char *scope, uint32_t line);

/* The samples that compiling it once and for all would have saved or made cheap. */
uint64_t sw_jit_function_uncompiled(const struct sw_jit_function *function);

/* Whether so many of those in the blackhole interpreter mean that guards keep failing. */
static inline bool sw_jit_is_leaving(uint64_t blackhole, uint64_t uncompiled)
{
    return 100 * blackhole >= 15 * uncompiled;
}

void sw_jit_functions_free(struct sw_jit_functions *functions);
