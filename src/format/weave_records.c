#include "format/weave_records.h"

#include "format/weave.h"
#include "format/weave_columns.h"

enum {
    TABLE_LIMIT = 1 << 28,
};

/* A field that the record ends before is 0. */
static uint64_t field(struct sw_cursor *record)
{
    return sw_cursor_left(record) ? sw_cursor_varint(record) : 0;
}

static uint32_t field_below(struct sw_cursor *record, uint64_t limit)
{
    uint64_t value = field(record);
    record->failed |= value >= limit;
    return record->failed ? 0 : value;
}

static uint32_t field_32(struct sw_cursor *record)
{
    return field_below(record, (uint64_t)UINT32_MAX + 1);
}

static uint32_t field_in(struct sw_cursor *record, const struct sw_weave_numbers *table)
{
    uint32_t index = field_below(record, table->count);
    return record->failed ? 0 : table->items[index];
}

static void read_string(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_bytes text = sw_cursor_take(record, field_below(record, SW_WEAVE_STRING_LIMIT + 1));
    SW_VECTOR_PUSH(&reader->strings, sw_strings_add_length(&reader->profile->strings,
                                                           (const char *)text.data, text.size));
}

static void read_frame(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_frame frame = {0};
    uint64_t kind = field(record);
    frame.kind = SW_MIN(kind, SW_FRAME_MARKER);
    frame.flags = field(record);
    frame.name = field_in(record, &reader->strings);
    frame.file = field_in(record, &reader->strings);
    frame.short_file = field_in(record, &reader->strings);
    frame.library = field_in(record, &reader->strings);
    frame.line = (int32_t)field_32(record);
    frame.first_line = (int32_t)field_32(record);
    frame.jit_spot = reader->jit_spot;
    reader->jit_spot = 0;
    if (!record->failed)
        SW_VECTOR_PUSH(&reader->frames, sw_profile_frame(reader->profile, &frame));
}

static void read_stack(struct sw_weave_records *reader, struct sw_cursor *record)
{
    uint32_t distance = field_below(record, reader->stacks.count + 1);
    uint32_t frame = field_in(record, &reader->frames);
    record->failed |= !distance;
    if (record->failed)
        return;
    uint32_t caller = reader->stacks.items[reader->stacks.count - distance];
    SW_VECTOR_PUSH(&reader->stacks, sw_profile_stack(reader->profile, caller, frame));
}

static void read_forget_stacks(struct sw_weave_records *reader, struct sw_cursor *record)
{
    (void)record;
    reader->stacks.count = 1;
}

static void read_process(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_profile *profile = reader->profile;
    struct sw_profile_process process;
    uint32_t index = field_below(record, profile->processes.count + 1);
    process.pid = (int32_t)field_32(record);
    process.parent_pid = (int32_t)field_32(record);
    process.command = field_in(record, &reader->strings);
    process.runtime = field_in(record, &reader->strings);
    if (record->failed)
        return;
    if (index == profile->processes.count)
        SW_VECTOR_PUSH(&profile->processes, process);
    else
        profile->processes.items[index] = process;
}

static void read_thread(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_profile *profile = reader->profile;
    struct sw_profile_thread thread;
    uint32_t index = field_below(record, profile->threads.count + 1);
    thread.process = field_below(record, profile->processes.count);
    thread.tid = (int32_t)field_32(record);
    thread.name = field_in(record, &reader->strings);
    if (record->failed)
        return;
    if (index == profile->threads.count)
        SW_VECTOR_PUSH(&profile->threads, thread);
    else
        profile->threads.items[index] = thread;
}

static void read_label_of(struct sw_weave_records *reader, struct sw_cursor *record,
                          uint32_t process)
{
    struct sw_profile_label label = {.process = process};
    label.key = field_in(record, &reader->strings);
    label.value = field_in(record, &reader->strings);
    if (!record->failed)
        SW_VECTOR_PUSH(&reader->profile->labels, label);
}

static void read_label(struct sw_weave_records *reader, struct sw_cursor *record)
{
    read_label_of(reader, record, SW_EVERY_PROCESS);
}

static void read_process_label(struct sw_weave_records *reader, struct sw_cursor *record)
{
    read_label_of(reader, record, field_below(record, reader->profile->processes.count));
}

/* States from `state_count` upward read as that. */
static struct sw_span span_of(struct sw_weave_records *reader, struct sw_cursor *record,
                              uint32_t state_count)
{
    struct sw_span span = {.thread = field_below(record, reader->profile->threads.count)};
    uint64_t state = field(record);
    span.state = SW_MIN(state, state_count);
    span.count = field_32(record);
    span.stack = field_in(record, &reader->stacks);
    reader->previous_time_ns += sw_weave_step(field(record));
    span.time_ns = reader->previous_time_ns;
    span.duration_ns = field(record);
    return span;
}

static void add_span(struct sw_weave_records *reader, struct sw_span span)
{
    if (span.state >= SW_STATE_COUNT)
        span.state = SW_STATE_BLOCKED;
    sw_reading_add_span(reader->reading, &span);
    if (reader->ledger.contention && !reader->profile->lacks_times)
        sw_gil_ledger_add(&reader->ledger, &span,
                          reader->profile->threads.items[span.thread].process);
}

static void add_task_span(struct sw_weave_records *reader, struct sw_span span)
{
    if (span.state < SW_ASYNC_STATE_COUNT)
        sw_reading_add_task_span(reader->reading, &span);
}

static void read_span(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_span span = span_of(reader, record, SW_STATE_COUNT);
    if (!record->failed)
        add_span(reader, span);
}

static void read_task_span(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_span span = span_of(reader, record, SW_ASYNC_STATE_COUNT);
    if (!record->failed)
        add_task_span(reader, span);
}

static void read_columns(struct sw_weave_records *reader, struct sw_cursor *record, bool of_tasks)
{
    struct sw_columns columns = sw_columns_read(record);
    while (reader->ends_ns[of_tasks].count < reader->profile->threads.count)
        SW_VECTOR_PUSH(&reader->ends_ns[of_tasks], 0);
    for (size_t i = 0; i < columns.count; i++) {
        struct sw_span span = {
            .thread = sw_columns_get(&columns, SW_COLUMN_THREAD, i),
            .state = sw_columns_get(&columns, SW_COLUMN_STATE, i),
            .count = sw_columns_get(&columns, SW_COLUMN_SAMPLES, i),
            .stack = sw_columns_get(&columns, SW_COLUMN_STACK, i),
            .duration_ns = sw_columns_get(&columns, SW_COLUMN_DURATION, i),
        };
        record->failed =
            span.thread >= reader->profile->threads.count || span.stack >= reader->stacks.count;
        if (record->failed)
            return;
        uint64_t *end_ns = &reader->ends_ns[of_tasks].items[span.thread];
        span.stack = reader->stacks.items[span.stack];
        span.time_ns = *end_ns + sw_weave_step(sw_columns_get(&columns, SW_COLUMN_STEP, i));
        *end_ns = span.time_ns + span.duration_ns;
        (of_tasks ? add_task_span : add_span)(reader, span);
    }
}

static void read_span_columns(struct sw_weave_records *reader, struct sw_cursor *record)
{
    read_columns(reader, record, false);
}

static void read_task_span_columns(struct sw_weave_records *reader, struct sw_cursor *record)
{
    read_columns(reader, record, true);
}

static void read_source_line(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_source_line line;
    line.file = field_in(record, &reader->strings);
    line.line = (int32_t)field_32(record);
    line.text = field_in(record, &reader->strings);
    if (!record->failed)
        sw_profile_add_source(reader->profile, line);
}

static void read_memory(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_memory_reading reading;
    reading.process = field_below(record, reader->profile->processes.count);
    reading.time_ns = field(record);
    reading.resident_bytes = field(record);
    if (!record->failed)
        sw_reading_add_memory(reader->reading, reading);
}

static void read_rise(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_rise rise;
    rise.thread = field_below(record, reader->profile->threads.count);
    rise.stack = field_in(record, &reader->stacks);
    rise.time_ns = field(record);
    rise.bytes = field(record);
    rise.from_bytes = field(record);
    if (!record->failed)
        sw_reading_add_rise(reader->reading, rise);
}

static void read_jit_log(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_profile *profile = reader->profile;
    uint32_t index = field_below(record, profile->jit_logs.count + 1);
    struct sw_jit_log log = {.pid = (int32_t)field_32(record)};
    log.parent = field_32(record);
    log.inherited = field(record);
    log.start_ns = field(record);
    log.is_cut = field(record);
    if (record->failed)
        return;
    if (index < profile->jit_logs.count)
        profile->jit_logs.items[index].is_cut |= log.is_cut;
    else
        record->failed = !sw_profile_add_jit_log(profile, log);
}

/* An address may mean other code from here on, so later spans are not added to earlier ones. */
static void read_jit_bytes(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_profile *profile = reader->profile;
    uint32_t index = field_below(record, profile->jit_logs.count);
    uint64_t time_ns = field(record);
    struct sw_bytes bytes = sw_cursor_take(record, field(record));
    if (record->failed)
        return;
    sw_profile_extend_jit_log(profile, &profile->jit_logs.items[index], time_ns, bytes.data,
                              bytes.size);
    sw_map_free(&reader->reading->merged);
}

static void read_jit_spot(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_jit_spot spot = {.address = field(record)};
    spot.log = field_below(record, reader->profile->jit_logs.count + 1);
    spot.trace = field(record);
    spot.operation = field_32(record);
    if (!record->failed)
        reader->jit_spot = sw_profile_jit_spot(reader->profile, &spot);
}

static void read_jit_compilation(struct sw_weave_records *reader, struct sw_cursor *record)
{
    uint32_t index = field_below(record, reader->profile->jit_logs.count);
    struct sw_jit_compilation compilation = {.position = field(record)};
    compilation.time_ns = field(record);
    compilation.duration_ns = field(record);
    if (!record->failed)
        SW_VECTOR_PUSH(&reader->profile->jit_logs.items[index].compilations, compilation);
}

static void read_recording(struct sw_weave_records *reader, struct sw_cursor *record)
{
    reader->profile->start_unix_ns = field(record);
    reader->profile->rate_hz = field_32(record);
    reader->profile->engine = field_in(record, &reader->strings);
    static const enum sw_mode modes[] = {[SW_WEAVE_MODE_WALL] = SW_MODE_WALL,
                                         [SW_WEAVE_MODE_CPU] = SW_MODE_CPU,
                                         [SW_WEAVE_MODE_GIL] = SW_MODE_GIL};
    uint64_t mode = field(record);
    reader->profile->mode = mode < SW_COUNT(modes) ? modes[mode] : SW_MODE_WALL;
    reader->profile->lacks_times = field(record);
}

static void read_counters(struct sw_weave_records *reader, struct sw_cursor *record)
{
    struct sw_counters *counters = &reader->profile->counters;
    counters->elapsed_ns = field(record);
    counters->ticks = field(record);
    counters->late = field(record);
    counters->lost = field(record);
    counters->retried = field(record);
    counters->torn = field(record);
    counters->gaps = field(record);
}

static void (*const record_readers[])(struct sw_weave_records *, struct sw_cursor *) = {
    [SW_WEAVE_STRING] = read_string,
    [SW_WEAVE_FRAME] = read_frame,
    [SW_WEAVE_STACK] = read_stack,
    [SW_WEAVE_FORGET_STACKS] = read_forget_stacks,
    [SW_WEAVE_PROCESS] = read_process,
    [SW_WEAVE_THREAD] = read_thread,
    [SW_WEAVE_SPAN] = read_span,
    [SW_WEAVE_RECORDING] = read_recording,
    [SW_WEAVE_COUNTERS] = read_counters,
    [SW_WEAVE_TASK_SPAN] = read_task_span,
    [SW_WEAVE_SOURCE_LINE] = read_source_line,
    [SW_WEAVE_MEMORY] = read_memory,
    [SW_WEAVE_RISE] = read_rise,
    [SW_WEAVE_JIT_LOG] = read_jit_log,
    [SW_WEAVE_JIT_BYTES] = read_jit_bytes,
    [SW_WEAVE_JIT_SPOT] = read_jit_spot,
    [SW_WEAVE_JIT_COMPILATION] = read_jit_compilation,
    [SW_WEAVE_LABEL] = read_label,
    [SW_WEAVE_PROCESS_LABEL] = read_process_label,
    [SW_WEAVE_SPAN_COLUMNS] = read_span_columns,
    [SW_WEAVE_TASK_SPAN_COLUMNS] = read_task_span_columns,
};

bool sw_weave_records_read(struct sw_weave_records *reader, struct sw_bytes bytes)
{
    reader->previous_time_ns = 0;
    for (struct sw_cursor chunk = {.bytes = bytes}; sw_cursor_left(&chunk);) {
        uint64_t kind = sw_cursor_varint(&chunk);
        struct sw_cursor record = {.bytes = sw_cursor_take(&chunk, sw_cursor_varint(&chunk))};
        if (!chunk.failed && kind < SW_COUNT(record_readers) && record_readers[kind])
            record_readers[kind](reader, &record);
        if (chunk.failed || record.failed)
            return false;
    }
    return true;
}

bool sw_weave_records_are_too_many(const struct sw_weave_records *reader)
{
    const struct sw_profile *profile = reader->profile;
    return reader->strings.count + reader->frames.count + reader->stacks.count +
               profile->stacks.count + profile->threads.count + profile->processes.count +
               profile->labels.count + profile->jit_logs.count + profile->jit_spots.count +
               profile->spans.count + profile->task_spans.count + profile->memory.count +
               profile->rises.count + profile->source_lines.count >
           TABLE_LIMIT;
}

struct sw_weave_records sw_weave_records_open(struct sw_reading *reading)
{
    struct sw_weave_records reader = {.reading = reading, .profile = reading->profile};
    reading->profile->mode = SW_MODE_WALL;
    SW_VECTOR_PUSH(&reader.strings, 0);
    SW_VECTOR_PUSH(&reader.stacks, 0);
    return reader;
}

void sw_weave_records_close(struct sw_weave_records *reader)
{
    SW_VECTOR_FREE(&reader->inflated);
    for (size_t i = 0; i < SW_COUNT(reader->ends_ns); i++)
        SW_VECTOR_FREE(&reader->ends_ns[i]);
    SW_VECTOR_FREE(&reader->strings);
    SW_VECTOR_FREE(&reader->frames);
    SW_VECTOR_FREE(&reader->stacks);
}
