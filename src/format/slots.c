#include "format/slots.h"

#include "profile/amount.h"
#include "profile/paths.h"

#include <math.h>

enum {
    LONGEST_HEADER_WORDS = 255,
    LONGEST_PERIOD_US = 60 * 1000 * 1000,
    TOTAL_SLOT_LIMIT = 1 << 28,
};

static bool parse_as(struct sw_bytes start, struct sw_slots_header *header)
{
    uint64_t words[SW_SLOTS_HEADER_WORDS] = {0};
    size_t size = header->word_size;
    for (size_t i = 0; i < SW_COUNT(words) && (i + 1) * size <= start.size; i++)
        words[i] = sw_slot_at(start.data + i * size, size, header->big_endian);
    header->size = (2 + words[1]) * size;
    header->period_ns = words[3] <= LONGEST_PERIOD_US ? words[3] * 1000 : 0;
    header->last_word = words[4];
    return !words[0] && words[1] >= 3 && words[1] <= LONGEST_HEADER_WORDS && !words[2];
}

bool sw_slots_parse_header(struct sw_bytes start, struct sw_slots_header *header)
{
    static const struct sw_slots_header layouts[] = {
        {.word_size = 8},
        {.word_size = 4},
        {.word_size = 8, .big_endian = true},
        {.word_size = 4, .big_endian = true},
    };
    for (size_t i = 0; i < SW_COUNT(layouts); i++) {
        *header = layouts[i];
        if (parse_as(start, header))
            return true;
    }
    return false;
}

void sw_slots_begin_profile(struct sw_profile *profile, const struct sw_slots_header *header)
{
    if (header->period_ns)
        profile->rate_hz = (1000000000 + header->period_ns / 2) / header->period_ns;
    profile->lacks_times = true;
    SW_VECTOR_PUSH(&profile->processes, (struct sw_profile_process){0});
}

static struct sw_bytes stack_at(const struct sw_raw_stacks *stacks, size_t index)
{
    size_t start = index ? stacks->ends.items[index - 1] : 0;
    return (struct sw_bytes){stacks->bytes.items + start, stacks->ends.items[index] - start};
}

/* Quicker than sw_hash_bytes, since the size is a multiple of 4 and the last word may overlap. */
static uint64_t hash_stack(struct sw_bytes stack)
{
    if (stack.size < 8)
        return stack.size ? sw_slot_at(stack.data, 4, false) : 0;
    uint64_t hash = stack.size;
    for (size_t at = 0; at + 8 < stack.size; at += 8)
        hash = sw_hash_word(hash ^ sw_slot_at(stack.data + at, 8, false));
    return sw_hash_word(hash ^ sw_slot_at(stack.data + stack.size - 8, 8, false));
}

bool sw_raw_stacks_add(struct sw_raw_stacks *stacks, struct sw_bytes stack, uint32_t *index)
{
    uint64_t key = hash_stack(stack);
    for (uint32_t number; (number = sw_map_get(&stacks->by_hash, key)); key++) {
        *index = number - 1;
        struct sw_bytes known = stack_at(stacks, *index);
        if (known.size == stack.size && memcmp(known.data, stack.data, stack.size) == 0)
            return true;
    }
    if (stacks->bytes.count / stacks->slot_size > TOTAL_SLOT_LIMIT)
        return false;
    SW_VECTOR_RESERVE(&stacks->bytes, stacks->bytes.count + stack.size + 1);
    memcpy(stacks->bytes.items + stacks->bytes.count, stack.data, stack.size);
    stacks->bytes.count += stack.size;
    *index = stacks->ends.count;
    SW_VECTOR_PUSH(&stacks->ends, stacks->bytes.count);
    sw_map_put(&stacks->by_hash, key, stacks->ends.count);
    return true;
}

const sw_slots *sw_raw_stacks_get(struct sw_raw_stacks *stacks, size_t index)
{
    struct sw_bytes bytes = stack_at(stacks, index);
    stacks->decoded.count = 0;
    for (size_t at = 0; at < bytes.size; at += stacks->slot_size)
        SW_VECTOR_PUSH(&stacks->decoded,
                       sw_slot_at(bytes.data + at, stacks->slot_size, stacks->big_endian));
    return &stacks->decoded;
}

void sw_raw_stacks_resolve(struct sw_raw_stacks *stacks, struct sw_reading *reading,
                           uint32_t (*resolve)(void *context, const sw_slots *slots), void *context)
{
    SW_AUTO_FREE uint32_t *resolved = sw_alloc(stacks->ends.count, sizeof *resolved);
    size_t known = 0;
    for (; known < stacks->ends.count &&
           sw_input_affords(reading->input, reading->profile->stacks.count);
         known++)
        resolved[known] = resolve(context, sw_raw_stacks_get(stacks, known));
    sw_profile_shorten_files(reading->profile);

    SW_VECTOR_KEEP(rise, &reading->profile->rises, rise->stack < known);
    SW_VECTOR_EACH (rise, &reading->profile->rises)
        rise->stack = resolved[rise->stack];

    /* Different slots may mean the same, so the spans are added anew, over themselves. */
    sw_spans *spans = &reading->profile->spans;
    size_t count = spans->count;
    spans->count = 0;
    sw_map_free(&reading->merged);
    for (size_t i = 0; i < count && spans->items[i].stack < known; i++) {
        struct sw_span span = spans->items[i];
        span.stack = resolved[span.stack];
        sw_reading_add_span(reading, &span);
    }
}

void sw_raw_stacks_free(struct sw_raw_stacks *stacks)
{
    SW_VECTOR_FREE(&stacks->bytes);
    SW_VECTOR_FREE(&stacks->ends);
    SW_VECTOR_FREE(&stacks->decoded);
    sw_map_free(&stacks->by_hash);
}

uint64_t sw_slots_mean_period_us(const struct sw_profile *profile)
{
    double period_us = sw_profile_mean_period_ns(profile) / 1000;
    return period_us ? (uint64_t)fmax(fmin(round(period_us), LONGEST_PERIOD_US), 1) : 0;
}

void sw_output_slot(struct sw_output *output, uint64_t value)
{
    uint64_t stored = htole64(value);
    sw_output_bytes(output, &stored, sizeof stored);
}

void sw_slots_write_header(struct sw_output *output, uint64_t period_us)
{
    const uint64_t words[SW_SLOTS_HEADER_WORDS] = {0, 3, 0, period_us, 0};
    for (size_t i = 0; i < SW_COUNT(words); i++)
        sw_output_slot(output, words[i]);
}

void sw_slots_write_trailer(struct sw_output *output)
{
    static const uint64_t words[] = {0, 1, 0};
    for (size_t i = 0; i < SW_COUNT(words); i++)
        sw_output_slot(output, words[i]);
}
