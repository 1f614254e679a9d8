/* The half of jitlog/join.h that reads a joined profile. */
#include "jitlog/join.h"

#include "jitlog/reader.h"
#include "jitlog/source.h"

#include <string.h>

uint32_t *sw_jit_spots_of_stacks(const struct sw_profile *profile)
{
    uint32_t *spots = sw_alloc(profile->stacks.count + 1, sizeof *spots);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct sw_stack stack = profile->stacks.items[i];
        const struct sw_frame *frame = &profile->frames.items[stack.frame];
        bool decides = frame->jit_spot || frame->kind == SW_FRAME_PYTHON;
        spots[i + 1] = decides ? frame->jit_spot : spots[stack.caller];
    }
    return spots;
}

static uint64_t *samples_of_spots(const struct sw_profile *profile, enum sw_mode mode)
{
    SW_AUTO_FREE uint32_t *spots = sw_jit_spots_of_stacks(profile);
    uint64_t *samples = sw_alloc(profile->jit_spots.count, sizeof *samples);
    SW_VECTOR_EACH (span, &profile->spans)
        if (spots[span->stack] && sw_mode_counts(mode, span->state))
            samples[spots[span->stack] - 1] += span->count;
    return samples;
}

uint64_t *sw_jit_samples_of_logs(const struct sw_profile *profile, enum sw_mode mode)
{
    SW_AUTO_FREE uint64_t *by_spot = samples_of_spots(profile, mode);
    uint64_t *samples = sw_alloc(profile->jit_logs.count, sizeof *samples);
    for (size_t i = 0; i < profile->jit_spots.count; i++)
        if (profile->jit_spots.items[i].log)
            samples[profile->jit_spots.items[i].log - 1] += by_spot[i];
    return samples;
}

size_t sw_jit_busiest_log(const struct sw_profile *profile, enum sw_mode mode)
{
    SW_AUTO_FREE uint64_t *samples = sw_jit_samples_of_logs(profile, mode);
    const struct sw_jit_log *logs = profile->jit_logs.items;
    size_t best = 0;
    for (size_t i = 1; i < profile->jit_logs.count; i++)
        if (samples[i] != samples[best] ? samples[i] > samples[best]
                                        : sw_jit_log_size(&logs[i]) > sw_jit_log_size(&logs[best]))
            best = i;
    return best;
}

static void credit(const struct sw_profile *profile, size_t log, enum sw_mode mode,
                   struct sw_jit_forest *forest)
{
    SW_AUTO_FREE uint64_t *samples = samples_of_spots(profile, mode);
    for (size_t i = 0; i < profile->jit_spots.count; i++) {
        const struct sw_jit_spot *spot = &profile->jit_spots.items[i];
        struct sw_jit_site site = {.trace = spot->log == log + 1 && samples[i]
                                                ? sw_jit_find_id(forest, spot->trace)
                                                : NULL};
        if (!site.trace)
            continue;
        const struct sw_jit_stage *stage = &site.trace->stages[SW_JIT_ASM];
        if (spot->operation && spot->operation <= stage->ops.count)
            site.op = &stage->ops.items[spot->operation - 1];
        sw_jit_credit(forest, site, samples[i]);
    }
    /* The page of a bare log has that in a recording that holds nothing else. */
    forest->has_samples = profile->processes.count;
    forest->profile_samples = sw_profile_samples(profile, mode);
}

static void add_source(const struct sw_profile *profile, struct sw_jit_forest *forest)
{
    SW_VECTOR_EACH (line, &profile->source_lines) {
        const char *text = sw_strings_get(&profile->strings, line->text);
        uint32_t file =
            sw_strings_add(&forest->strings, sw_strings_get(&profile->strings, line->file));
        if (line->line > 0)
            sw_jit_source_add(forest, file, line->line, text, strlen(text));
    }
}

bool sw_jit_forest_of_profile(const struct sw_profile *profile, size_t log, enum sw_mode mode,
                              struct sw_jit_forest *forest, struct sw_error *warning,
                              struct sw_error *error)
{
    size_t size;
    SW_AUTO_FREE uint8_t *bytes = sw_profile_whole_jit_log(profile, log, &size);
    *forest = (struct sw_jit_forest){0};
    if (!sw_jit_read((struct sw_bytes){bytes, size}, forest, warning, error))
        return false;
    if (profile->jit_logs.items[log].is_cut)
        sw_fail(warning, "the JIT log is cut short, since it grew too fast or too large");
    credit(profile, log, mode, forest);
    add_source(profile, forest);
    return true;
}
