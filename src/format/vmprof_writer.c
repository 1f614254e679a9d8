/* Writes version 6, for 64 bits, which every vmprof since 0.4 reads. That insists on a record for
 * each sample, on odd ids for C functions and even ones for Python, and on lines that are not
 * negative. */
#include "format/vmprof.h"

#include "base/product.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/resident.h"

enum {
    ID_SPACING = 16
};

struct writer {
    const struct sw_profile *profile;
    struct sw_output *output;
    unsigned mode;
    struct sw_frame_symbols symbols;
    uint64_t *threads;    /* their values */
    uint64_t resident_kb; /* for the samples at hand */
    sw_slots slots;
};

static unsigned choose_mode(const struct sw_profile *profile, const struct sw_filter *filter)
{
    unsigned mode = profile->memory.count ? SW_VMPROF_MEMORY : 0;
    SW_VECTOR_EACH (frame, &profile->frames) {
        mode |= frame->kind == SW_FRAME_NATIVE ? SW_VMPROF_NATIVE : 0;
        mode |= frame->line > 0 && frame->line != frame->first_line ? SW_VMPROF_LINES : 0;
    }
    bool has_states = profile->spans.count && profile->spans.items[0].state != SW_STATE_UNKNOWN;
    if (profile->mode == SW_MODE_WALL && (filter->mode == SW_MODE_WALL || !has_states))
        mode |= SW_VMPROF_REAL_TIME;
    return mode;
}

/* A thread's own id, unless an earlier thread had it too. */
static uint64_t *choose_thread_values(const struct sw_profile *profile)
{
    uint64_t *values = sw_alloc(profile->threads.count, sizeof *values);
    struct sw_map taken = {0};
    for (size_t i = 0; i < profile->threads.count; i++) {
        uint32_t tid = profile->threads.items[i].tid;
        values[i] = sw_map_get(&taken, tid) ? (uint64_t)i << 32 | tid : tid;
        sw_map_put(&taken, tid, true);
    }
    sw_map_free(&taken);
    return values;
}

static void write_byte(struct sw_output *output, uint8_t byte)
{
    sw_output_bytes(output, &byte, 1);
}

static void write_text(struct sw_output *output, const char *text)
{
    sw_output_slot(output, strlen(text));
    sw_output_text(output, text);
}

static void write_time(struct sw_output *output, enum sw_vmprof_marker marker, uint64_t unix_ns)
{
    write_byte(output, marker);
    sw_output_slot(output, unix_ns / 1000000000);
    sw_output_slot(output, unix_ns / 1000 % 1000000);
    sw_output_slot(output, 0);
}

static void write_metadata(struct sw_output *output, const char *key, const char *value)
{
    SW_AUTO_FREE char *printable = sw_text_printable(value);
    write_byte(output, SW_VMPROF_METADATA);
    write_text(output, key);
    write_text(output, printable);
}

static void write_header(const struct writer *writer)
{
    const struct sw_profile *profile = writer->profile;
    struct sw_output *output = writer->output;
    uint64_t period_us = sw_slots_mean_period_us(profile);
    sw_slots_write_header(output,
                          period_us || !profile->rate_hz ? period_us : 1000000 / profile->rate_hz);
    /* The name tells a reader that stacks have no tags, whatever was profiled. */
    static const char interpreter[] = "cpython";
    const uint8_t header[] = {SW_VMPROF_HEADER, 0, SW_VMPROF_HAS_START_TIME, writer->mode,
                              strlen(interpreter)};
    sw_output_bytes(output, header, sizeof header);
    sw_output_text(output, interpreter);
    write_time(output, SW_VMPROF_START_TIME, profile->start_unix_ns);
    write_metadata(output, "os", "linux");
    write_metadata(output, "bits", "64");
    if (profile->processes.count && profile->processes.items[0].command)
        write_metadata(output, "argv",
                       sw_strings_get(&profile->strings, profile->processes.items[0].command));
    if (period_us)
        write_metadata(output, SW_VMPROF_EXACT_PERIOD_KEY, "1");
}

static uint64_t id_of(const struct writer *writer, uint32_t symbol)
{
    return (uint64_t)symbol * ID_SPACING +
           sw_symbol_is_native(sw_strings_get(&writer->symbols.texts, symbol));
}

static void write_span(struct writer *writer, const struct sw_span *span)
{
    const struct sw_profile *profile = writer->profile;
    sw_slots *slots = &writer->slots;
    slots->count = 0;
    for (uint32_t stack = span->stack; stack && slots->count < SW_SLOTS_WRITE_LIMIT;) {
        struct sw_stack top = profile->stacks.items[stack - 1];
        if (writer->mode & SW_VMPROF_LINES)
            SW_VECTOR_PUSH(slots, htole64(SW_MAX(profile->frames.items[top.frame].line, 0)));
        SW_VECTOR_PUSH(slots, htole64(id_of(writer, writer->symbols.by_frame[top.frame])));
        stack = top.caller;
    }
    size_t depth = slots->count;
    SW_VECTOR_PUSH(slots, htole64(writer->threads[span->thread]));
    if (writer->mode & SW_VMPROF_MEMORY)
        SW_VECTOR_PUSH(slots, htole64(writer->resident_kb));
    for (uint32_t i = 0; i < span->count && !writer->output->failure; i++) {
        write_byte(writer->output, SW_VMPROF_SAMPLE);
        sw_output_slot(writer->output, 1);
        sw_output_slot(writer->output, depth);
        sw_output_bytes(writer->output, slots->items, slots->count * sizeof *slots->items);
    }
}

/* vmprofshow takes the first sample's outermost frame for the root of them all. So a span with the
 * commonest one goes first. */
static const struct sw_span *choose_first_span(const struct writer *writer)
{
    const struct sw_profile *profile = writer->profile;
    SW_AUTO_FREE uint32_t *roots = sw_alloc(profile->stacks.count + 1, sizeof *roots);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct sw_stack top = profile->stacks.items[i];
        roots[i + 1] = top.caller ? roots[top.caller] : writer->symbols.by_frame[top.frame];
    }
    SW_AUTO_FREE uint64_t *samples =
        sw_alloc(writer->symbols.texts.texts.count + 1, sizeof *samples);
    SW_VECTOR_EACH (span, &profile->spans)
        samples[roots[span->stack]] += span->count;
    const struct sw_span *first = NULL;
    SW_VECTOR_EACH (span, &profile->spans)
        if (span->count && (!first || samples[roots[span->stack]] > samples[roots[first->stack]]))
            first = span;
    return first;
}

/* Writes those of its samples whose middles come before a time, and leaves the rest in it. Returns
 * whether any are left. */
static bool write_until(struct writer *writer, struct sw_span *span, uint64_t until_ns)
{
    struct sw_span part = *span;
    if (until_ns < sw_span_end(span)) {
        uint64_t before_ns = until_ns - SW_MIN(span->time_ns, until_ns);
        part.count = before_ns ? sw_scale_rounded(span->count, before_ns, span->duration_ns) : 0;
        part.duration_ns = part.count ? sw_scale(span->duration_ns, part.count, span->count) : 0;
    }
    if (part.count)
        write_span(writer, &part);
    span->time_ns += part.duration_ns;
    span->duration_ns -= part.duration_ns;
    span->count -= part.count;
    return span->count;
}

/* The order of the samples is all that tells the course of memory, so threads' spans are dealt out
 * among the readings. The format has one process, which gets the sum of all. */
static void write_in_order(struct writer *writer)
{
    const struct sw_profile *profile = writer->profile;
    SW_AUTO_FREE struct sw_memory_reading *sums = sw_resident_sums(profile);
    sw_spans spans = {0}, open = {0};
    SW_VECTOR_EACH (span, &profile->spans)
        SW_VECTOR_PUSH(&spans, *span);
    SW_VECTOR_SORT_BY(&spans, time_ns);
    for (size_t i = 0, next = 0; i < profile->memory.count; i++) {
        bool is_last = i + 1 == profile->memory.count;
        uint64_t until_ns = is_last ? UINT64_MAX : sums[i + 1].time_ns;
        for (; next < spans.count && (is_last || spans.items[next].time_ns < until_ns); next++)
            SW_VECTOR_PUSH(&open, spans.items[next]);
        writer->resident_kb = sums[i].resident_bytes / 1024;
        SW_VECTOR_KEEP(span, &open, write_until(writer, span, until_ns));
    }
    SW_VECTOR_FREE(&spans);
    SW_VECTOR_FREE(&open);
}

static void write_samples(struct writer *writer)
{
    if (writer->mode & SW_VMPROF_MEMORY) {
        write_in_order(writer);
        return;
    }
    const struct sw_span *first = choose_first_span(writer);
    if (first)
        write_span(writer, first);
    SW_VECTOR_EACH (span, &writer->profile->spans)
        if (span != first)
            write_span(writer, span);
}

static void write_names(const struct writer *writer)
{
    for (uint32_t symbol = 1; symbol <= writer->symbols.texts.texts.count; symbol++) {
        uint64_t id = id_of(writer, symbol);
        write_byte(writer->output, id & 1 ? SW_VMPROF_NATIVE_NAME : SW_VMPROF_CODE_NAME);
        sw_output_slot(writer->output, id);
        write_text(writer->output, sw_strings_get(&writer->symbols.texts, symbol));
    }
}

void sw_vmprof_write(const struct sw_profile *profile, const struct sw_filter *filter,
                     struct sw_output *output)
{
    struct writer writer = {
        .profile = profile,
        .output = output,
        .mode = choose_mode(profile, filter),
        .symbols = sw_frame_symbols_make(profile),
        .threads = choose_thread_values(profile),
    };
    write_header(&writer);
    write_names(&writer); /* first, so that a copy that is cut off still has them */
    write_samples(&writer);
    write_time(output, SW_VMPROF_TRAILER, profile->start_unix_ns + profile->counters.elapsed_ns);
    sw_frame_symbols_free(&writer.symbols);
    free(writer.threads);
    SW_VECTOR_FREE(&writer.slots);
}
