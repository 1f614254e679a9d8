#include "profile/profile.h"

#include <string.h>

_Static_assert(sizeof(struct sw_frame) == 32, "frames are compared as bytes, so have no padding");

uint32_t sw_profile_frame(struct sw_profile *profile, const struct sw_frame *frame)
{
    uint64_t key = sw_hash_bytes(frame, sizeof *frame);
    for (uint32_t number; (number = sw_map_get(&profile->frame_index, key)); key++)
        if (memcmp(&profile->frames.items[number - 1], frame, sizeof *frame) == 0)
            return number - 1;
    SW_VECTOR_PUSH(&profile->frames, *frame);
    sw_map_put(&profile->frame_index, key, profile->frames.count);
    return profile->frames.count - 1;
}

uint32_t sw_profile_marker(struct sw_profile *profile, const char *name)
{
    struct sw_frame frame = {.name = sw_strings_add(&profile->strings, name),
                             .kind = SW_FRAME_MARKER};
    return sw_profile_frame(profile, &frame);
}

uint32_t sw_profile_stack(struct sw_profile *profile, uint32_t caller, uint32_t frame)
{
    uint64_t key = (uint64_t)caller << 32 | frame;
    uint32_t stack = sw_map_get(&profile->stack_index, key);
    if (stack)
        return stack;
    SW_VECTOR_PUSH(&profile->stacks, (struct sw_stack){caller, frame});
    sw_map_put(&profile->stack_index, key, profile->stacks.count);
    return profile->stacks.count;
}

void sw_spans_add_up(sw_spans *spans, struct sw_map *index, const struct sw_span *span)
{
    uint64_t key = ((uint64_t)span->thread * SW_STATE_COUNT + span->state) << 32 | span->stack;
    uint64_t number = sw_map_get(index, key);
    struct sw_span *known = number ? &spans->items[number - 1] : NULL;
    if (number && span->count <= UINT32_MAX - known->count) {
        known->count += span->count;
        known->duration_ns += span->duration_ns;
        return;
    }
    SW_VECTOR_PUSH(spans, *span);
    sw_map_put(index, key, spans->count);
}

static uint64_t source_key(uint32_t file, int32_t line)
{
    return (uint64_t)file << 32 | (uint32_t)line;
}

void sw_profile_add_source(struct sw_profile *profile, struct sw_source_line line)
{
    if (sw_profile_source(profile, line.file, line.line))
        return;
    SW_VECTOR_PUSH(&profile->source_lines, line);
    sw_map_put(&profile->source_index, source_key(line.file, line.line),
               profile->source_lines.count);
}

const char *sw_profile_source(const struct sw_profile *profile, uint32_t file, int32_t line)
{
    size_t number = sw_map_get(&profile->source_index, source_key(file, line));
    return number ? sw_strings_get(&profile->strings, profile->source_lines.items[number - 1].text)
                  : NULL;
}

void sw_profile_add_label(struct sw_profile *profile, uint32_t process, const char *key,
                          const char *value)
{
    if (!value || !*value)
        return;
    struct sw_profile_label label = {process, sw_strings_add(&profile->strings, key), 0};
    label.value = sw_strings_add(&profile->strings, value);
    SW_VECTOR_PUSH(&profile->labels, label);
}

const char *sw_profile_runtime(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (process, &profile->processes)
        if (process->runtime)
            return sw_strings_get(&profile->strings, process->runtime);
    return "";
}

bool sw_profile_has_frames(const struct sw_profile *profile, enum sw_frame_kind kind)
{
    SW_VECTOR_EACH (frame, &profile->frames)
        if (frame->kind == kind)
            return true;
    return false;
}

uint64_t sw_profile_length_ns(const struct sw_profile *profile)
{
    uint64_t length_ns = profile->counters.elapsed_ns;
    SW_VECTOR_EACH (span, &profile->spans)
        length_ns = SW_MAX(length_ns, sw_span_end(span));
    return length_ns;
}

bool *sw_profile_used_stacks(const struct sw_profile *profile)
{
    bool *used = sw_alloc(profile->stacks.count + 1, sizeof *used);
    SW_VECTOR_EACH (span, &profile->spans)
        used[span->stack] = true;
    SW_VECTOR_EACH (span, &profile->task_spans)
        used[span->stack] = true;
    SW_VECTOR_EACH (rise, &profile->rises)
        used[rise->stack] = true;
    for (size_t i = profile->stacks.count; i; i--)
        used[profile->stacks.items[i - 1].caller] |= used[i];
    return used;
}

bool *sw_profile_used_threads(const struct sw_profile *profile)
{
    bool *used = sw_alloc(profile->threads.count, sizeof *used);
    SW_VECTOR_EACH (span, &profile->spans)
        used[span->thread] = true;
    SW_VECTOR_EACH (span, &profile->task_spans)
        used[span->thread] = true;
    SW_VECTOR_EACH (rise, &profile->rises)
        used[rise->thread] = true;
    return used;
}

void sw_profile_forget_stacks(struct sw_profile *profile)
{
    profile->stacks.count = 0;
    sw_map_free(&profile->stack_index);
}

void sw_profile_free(struct sw_profile *profile)
{
    sw_strings_free(&profile->strings);
    SW_VECTOR_FREE(&profile->frames);
    SW_VECTOR_FREE(&profile->stacks);
    SW_VECTOR_FREE(&profile->processes);
    SW_VECTOR_FREE(&profile->threads);
    SW_VECTOR_FREE(&profile->labels);
    SW_VECTOR_FREE(&profile->spans);
    SW_VECTOR_FREE(&profile->task_spans);
    SW_VECTOR_FREE(&profile->source_lines);
    SW_VECTOR_FREE(&profile->memory);
    SW_VECTOR_FREE(&profile->rises);
    sw_profile_free_jit(profile);
    sw_contention_free(&profile->contention);
    sw_map_free(&profile->source_index);
    sw_map_free(&profile->frame_index);
    sw_map_free(&profile->stack_index);
    *profile = (struct sw_profile){0};
}
