#include "findings/jit_functions.h"

#include "profile/markers.h"

#include <string.h>

enum {
    /* With less of the interpreter itself, the function just waits for a few long calls. */
    LEAST_BYTECODE_PERCENT = 20,
    MOST_NAMESAKES = 1024,
};

static enum sw_jit_work work_under(const struct sw_profile *profile, const struct sw_frame *frame,
                                   enum sw_jit_work work)
{
    const char *name = sw_strings_get(&profile->strings, frame->name);
    if (frame->kind == SW_FRAME_PYTHON)
        return frame->flags & SW_FRAME_COMPILED ? SW_JIT_COMPILED : SW_JIT_BYTECODE;
    if (frame->flags & SW_FRAME_COLLECTOR)
        return sw_jit_is_its_own(work) ? work : SW_JIT_OTHER;
    if (frame->kind == SW_FRAME_NATIVE)
        return work == SW_JIT_BYTECODE && !(frame->flags & SW_FRAME_INTERNAL) ? SW_JIT_BUILT_IN
                                                                              : work;
    if (strcmp(name, SW_MARKER_TRACING) == 0)
        return SW_JIT_TRACING;
    if (strcmp(name, SW_MARKER_COMPILING) == 0)
        return SW_JIT_COMPILING;
    return strcmp(name, SW_MARKER_BLACKHOLE) == 0 ? SW_JIT_BLACKHOLE : work;
}

struct sw_jit_doing *sw_jit_doings(const struct sw_profile *profile)
{
    struct sw_jit_doing *doings = sw_alloc(profile->stacks.count + 1, sizeof *doings);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct sw_stack stack = profile->stacks.items[i];
        const struct sw_frame *frame = &profile->frames.items[stack.frame];
        struct sw_jit_doing outer = doings[stack.caller];
        doings[i + 1] = (struct sw_jit_doing){
            frame->kind == SW_FRAME_PYTHON ? stack.frame + 1 : outer.frame,
            work_under(profile, frame, outer.work),
        };
    }
    return doings;
}

/* The log has no class in a method's name. */
static uint64_t key_of(const char *file, const char *name)
{
    const char *dot = strrchr(name, '.');
    name = dot ? dot + 1 : name;
    return sw_hash_word(sw_hash_bytes(file, strlen(file))) ^ sw_hash_bytes(name, strlen(name));
}

struct sw_jit_function *sw_jit_function_at(const struct sw_jit_functions *functions,
                                           const char *file, const char *scope, uint32_t line)
{
    struct sw_jit_function *best = NULL;
    size_t number = sw_map_get(&functions->by_name, key_of(file, scope));
    for (int i = 0; number && i < MOST_NAMESAKES; i++) {
        struct sw_jit_function *function = &functions->all.items[number - 1];
        int32_t first_line = function->hottest->first_line;
        if (first_line <= (int64_t)line && (!best || first_line > best->hottest->first_line))
            best = function;
        number = function->namesake;
    }
    return best;
}

static struct sw_jit_function *function_of(struct sw_jit_functions *functions, struct sw_map *known,
                                           const struct sw_frame *frame)
{
    const uint32_t identity[] = {frame->file, frame->name, (uint32_t)frame->first_line};
    uint64_t key = sw_hash_bytes(identity, sizeof identity);
    if (!sw_map_get(known, key)) {
        const struct sw_strings *strings = &functions->profile->strings;
        uint64_t name =
            key_of(sw_strings_get(strings, frame->file), sw_strings_get(strings, frame->name));
        SW_VECTOR_PUSH(
            &functions->all,
            (struct sw_jit_function){frame, .namesake = sw_map_get(&functions->by_name, name)});
        sw_map_put(&functions->by_name, name, functions->all.count);
        sw_map_put(known, key, functions->all.count);
    }
    return &functions->all.items[sw_map_get(known, key) - 1];
}

struct sw_jit_functions sw_jit_functions_tally(const struct sw_profile *profile, enum sw_mode mode)
{
    struct sw_jit_functions functions = {
        profile,
        .has_c_frames = profile->counters.ticks && sw_profile_has_frames(profile, SW_FRAME_NATIVE)};
    SW_AUTO_FREE struct sw_jit_doing *doings = sw_jit_doings(profile);
    SW_AUTO_FREE uint64_t *by_frame = sw_alloc(profile->frames.count, sizeof *by_frame);
    SW_AUTO_FREE bool *seen = sw_alloc(profile->stacks.count + 1, sizeof *seen);
    struct sw_map known = {0};
    SW_VECTOR_EACH (span, &profile->spans) {
        struct sw_jit_doing doing = doings[span->stack];
        uint32_t process = profile->threads.items[span->thread].process;
        if (!doing.frame || !sw_mode_counts(mode, span->state) ||
            !sw_process_is_pypy(profile, &profile->processes.items[process]))
            continue;
        const struct sw_frame *frame = &profile->frames.items[doing.frame - 1];
        struct sw_jit_function *function = function_of(&functions, &known, frame);
        function->samples[doing.work] += span->count;
        if (doing.work == SW_JIT_COMPILED || doing.work == SW_JIT_OTHER)
            continue;
        function->stacks += !seen[span->stack];
        seen[span->stack] = true;
        if (frame->line <= 0)
            continue;
        by_frame[doing.frame - 1] += span->count;
        if (by_frame[doing.frame - 1] > function->hottest_samples) {
            function->hottest = frame;
            function->hottest_samples = by_frame[doing.frame - 1];
        }
    }
    sw_map_free(&known);
    return functions;
}

uint64_t sw_jit_function_uncompiled(const struct sw_jit_function *function)
{
    const uint64_t *samples = function->samples;
    uint64_t sure = samples[SW_JIT_BYTECODE] + samples[SW_JIT_BLACKHOLE] + samples[SW_JIT_TRACING] +
                    samples[SW_JIT_COMPILING];
    uint64_t all = sure + samples[SW_JIT_BUILT_IN];
    return 100 * sure >= LEAST_BYTECODE_PERCENT * all ? all : sure;
}

void sw_jit_functions_free(struct sw_jit_functions *functions)
{
    SW_VECTOR_FREE(&functions->all);
    sw_map_free(&functions->by_name);
}
