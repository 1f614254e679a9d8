#include "format/weave_reader.h"

#include "base/cursor.h"
#include "format/weave.h"
#include "format/weave_columns.h"
#include "jitlog/join.h"
#include "profile/gil_ledger.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    TABLE_LIMIT = 1 << 28,
};

struct numbers {
    uint32_t *items;
    size_t count, capacity;
};

struct reader {
    struct sw_reading *reading;
    struct sw_profile *profile;
    SW_VECTOR(uint8_t) inflated;
    struct numbers strings, frames, stacks; /* from the file's numbers to the profile's */
    uint64_t previous_time_ns;
    uint32_t jit_spot;     /* for the next frame */
    struct sw_map ends_ns; /* by kind of columns and thread */
    struct sw_gil_ledger ledger;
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

static uint32_t field_in(struct sw_cursor *record, const struct numbers *table)
{
    uint32_t index = field_below(record, table->count);
    return record->failed ? 0 : table->items[index];
}

static void read_string(struct reader *reader, struct sw_cursor *record)
{
    struct sw_bytes text = sw_cursor_take(record, field_below(record, SW_WEAVE_STRING_LIMIT + 1));
    SW_VECTOR_PUSH(&reader->strings, sw_strings_add_length(&reader->profile->strings,
                                                           (const char *)text.data, text.size));
}

static void read_frame(struct reader *reader, struct sw_cursor *record)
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

static void read_stack(struct reader *reader, struct sw_cursor *record)
{
    uint32_t distance = field_below(record, reader->stacks.count + 1);
    uint32_t frame = field_in(record, &reader->frames);
    record->failed |= !distance;
    if (record->failed)
        return;
    uint32_t caller = reader->stacks.items[reader->stacks.count - distance];
    SW_VECTOR_PUSH(&reader->stacks, sw_profile_stack(reader->profile, caller, frame));
}

static void read_forget_stacks(struct reader *reader, struct sw_cursor *record)
{
    (void)record;
    reader->stacks.count = 1;
}

static void read_process(struct reader *reader, struct sw_cursor *record)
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

static void read_thread(struct reader *reader, struct sw_cursor *record)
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

static void read_label_of(struct reader *reader, struct sw_cursor *record, uint32_t process)
{
    struct sw_profile_label label = {.process = process};
    label.key = field_in(record, &reader->strings);
    label.value = field_in(record, &reader->strings);
    if (!record->failed)
        SW_VECTOR_PUSH(&reader->profile->labels, label);
}

static void read_label(struct reader *reader, struct sw_cursor *record)
{
    read_label_of(reader, record, SW_EVERY_PROCESS);
}

static void read_process_label(struct reader *reader, struct sw_cursor *record)
{
    read_label_of(reader, record, field_below(record, reader->profile->processes.count));
}

/* States from `state_count` upward read as that. */
static struct sw_span span_of(struct reader *reader, struct sw_cursor *record, uint32_t state_count)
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

static void add_span(struct reader *reader, struct sw_span span)
{
    if (span.state >= SW_STATE_COUNT)
        span.state = SW_STATE_BLOCKED;
    sw_reading_add_span(reader->reading, &span);
    if (reader->ledger.contention && !reader->profile->lacks_times)
        sw_gil_ledger_add(&reader->ledger, &span,
                          reader->profile->threads.items[span.thread].process);
}

static void add_task_span(struct reader *reader, struct sw_span span)
{
    if (span.state < SW_ASYNC_STATE_COUNT)
        sw_reading_add_task_span(reader->reading, &span);
}

static void read_span(struct reader *reader, struct sw_cursor *record)
{
    struct sw_span span = span_of(reader, record, SW_STATE_COUNT);
    if (!record->failed)
        add_span(reader, span);
}

static void read_task_span(struct reader *reader, struct sw_cursor *record)
{
    struct sw_span span = span_of(reader, record, SW_ASYNC_STATE_COUNT);
    if (!record->failed)
        add_task_span(reader, span);
}

static void read_columns(struct reader *reader, struct sw_cursor *record, bool of_tasks)
{
    struct sw_columns columns = sw_columns_read(record);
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
        uint64_t key = 2ULL * span.thread + of_tasks + 1;
        span.stack = reader->stacks.items[span.stack];
        span.time_ns = sw_map_get(&reader->ends_ns, key) +
                       sw_weave_step(sw_columns_get(&columns, SW_COLUMN_STEP, i));
        sw_map_put(&reader->ends_ns, key, span.time_ns + span.duration_ns);
        (of_tasks ? add_task_span : add_span)(reader, span);
    }
}

static void read_span_columns(struct reader *reader, struct sw_cursor *record)
{
    read_columns(reader, record, false);
}

static void read_task_span_columns(struct reader *reader, struct sw_cursor *record)
{
    read_columns(reader, record, true);
}

static void read_source_line(struct reader *reader, struct sw_cursor *record)
{
    struct sw_source_line line;
    line.file = field_in(record, &reader->strings);
    line.line = (int32_t)field_32(record);
    line.text = field_in(record, &reader->strings);
    if (!record->failed)
        sw_profile_add_source(reader->profile, line);
}

static void read_memory(struct reader *reader, struct sw_cursor *record)
{
    struct sw_memory_reading reading;
    reading.process = field_below(record, reader->profile->processes.count);
    reading.time_ns = field(record);
    reading.resident_bytes = field(record);
    if (!record->failed)
        sw_reading_add_memory(reader->reading, reading);
}

static void read_rise(struct reader *reader, struct sw_cursor *record)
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

static void read_jit_log(struct reader *reader, struct sw_cursor *record)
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
static void read_jit_bytes(struct reader *reader, struct sw_cursor *record)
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

static void read_jit_spot(struct reader *reader, struct sw_cursor *record)
{
    struct sw_jit_spot spot = {.address = field(record)};
    spot.log = field_below(record, reader->profile->jit_logs.count + 1);
    spot.trace = field(record);
    spot.operation = field_32(record);
    if (!record->failed)
        reader->jit_spot = sw_profile_jit_spot(reader->profile, &spot);
}

static void read_jit_compilation(struct reader *reader, struct sw_cursor *record)
{
    uint32_t index = field_below(record, reader->profile->jit_logs.count);
    struct sw_jit_compilation compilation = {.position = field(record)};
    compilation.time_ns = field(record);
    compilation.duration_ns = field(record);
    if (!record->failed)
        SW_VECTOR_PUSH(&reader->profile->jit_logs.items[index].compilations, compilation);
}

static void read_recording(struct reader *reader, struct sw_cursor *record)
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

static void read_counters(struct reader *reader, struct sw_cursor *record)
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

static void (*const record_readers[])(struct reader *, struct sw_cursor *) = {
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

static bool read_records(struct reader *reader, struct sw_bytes bytes)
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

static bool read_payload(struct reader *reader, struct sw_bytes stored, unsigned encoding,
                         size_t size)
{
    if (encoding == SW_WEAVE_PLAIN)
        return read_records(reader, stored);
    if (encoding != SW_WEAVE_ZLIB)
        return false;
    SW_VECTOR_RESERVE(&reader->inflated, size);
    uLongf got = size;
    int result = uncompress(reader->inflated.items, &got, stored.data, stored.size);
    return result == Z_OK && got == size &&
           read_records(reader, (struct sw_bytes){reader->inflated.items, size});
}

static bool is_too_large(const struct reader *reader)
{
    const struct sw_profile *profile = reader->profile;
    return reader->strings.count + reader->frames.count + reader->stacks.count +
               profile->stacks.count + profile->threads.count + profile->processes.count +
               profile->labels.count + profile->jit_logs.count + profile->jit_spots.count >
           TABLE_LIMIT;
}

enum outcome {
    READ,
    ENDED,
    CUT_OFF,
    DAMAGED,
    TOO_LARGE,
};

/* Of the chunk that the bytes begin with. `whole_size` is set to as much as is known to be its. */
static enum outcome read_chunk(struct reader *reader, struct sw_bytes bytes, size_t *whole_size)
{
    struct sw_cursor cursor = {.bytes = bytes};
    unsigned kind = sw_cursor_number(&cursor, 2);
    unsigned encoding = sw_cursor_number(&cursor, 2);
    size_t stored_size = sw_cursor_number(&cursor, 4);
    size_t size = sw_cursor_number(&cursor, 4);
    uint32_t checksum = sw_cursor_number(&cursor, 4);
    *whole_size = SW_WEAVE_CHUNK_HEADER_SIZE + stored_size;
    if (stored_size > SW_WEAVE_CHUNK_LIMIT || size > SW_WEAVE_CHUNK_LIMIT)
        return DAMAGED;
    struct sw_bytes stored = sw_cursor_take(&cursor, stored_size);
    if (cursor.failed)
        return CUT_OFF;
    if (checksum != sw_weave_checksum(bytes.data, stored.data, stored_size))
        return DAMAGED;
    if (kind == SW_WEAVE_CHUNK_END)
        return ENDED;
    if (is_too_large(reader))
        return TOO_LARGE;
    return kind != SW_WEAVE_CHUNK_RECORDS || read_payload(reader, stored, encoding, size) ? READ
                                                                                          : DAMAGED;
}

/* Returns NULL at the file's proper end, or else what is wrong at the input's position. */
static const char *read_chunks(struct reader *reader, struct sw_input *input)
{
    static const char *const faults[] = {
        [CUT_OFF] = "cut off", [DAMAGED] = "damaged", [TOO_LARGE] = "too large"};
    for (;;) {
        size_t size;
        enum outcome outcome =
            read_chunk(reader, sw_input_look(input, SW_WEAVE_CHUNK_HEADER_SIZE), &size);
        if (outcome == CUT_OFF)
            outcome = read_chunk(reader, sw_input_look(input, size), &size);
        if (outcome != READ)
            return faults[outcome];
        sw_input_pass(input, size);
    }
}

static struct reader open_reader(struct sw_reading *reading)
{
    struct reader reader = {.reading = reading, .profile = reading->profile};
    reading->profile->mode = SW_MODE_WALL;
    SW_VECTOR_PUSH(&reader.strings, 0);
    SW_VECTOR_PUSH(&reader.stacks, 0);
    return reader;
}

static void close_reader(struct reader *reader)
{
    SW_VECTOR_FREE(&reader->inflated);
    sw_map_free(&reader->ends_ns);
    SW_VECTOR_FREE(&reader->strings);
    SW_VECTOR_FREE(&reader->frames);
    SW_VECTOR_FREE(&reader->stacks);
}

static bool read_header(struct sw_input *input, struct sw_error *error)
{
    struct sw_bytes header = sw_input_look(input, SW_WEAVE_HEADER_SIZE);
    errno = input->failure;
    if (input->failure)
        return sw_fail_errno(error, "cannot be read");
    if (!header.size)
        return sw_fail(error, "the file is empty");
    if (header.size < SW_WEAVE_HEADER_SIZE ||
        memcmp(header.data, SW_WEAVE_MAGIC, SW_WEAVE_MAGIC_SIZE) != 0)
        return sw_fail(error, "not a recording; make one with `stackweave record -o NAME.weave`");
    struct sw_cursor cursor = {.bytes = header, .position = SW_WEAVE_MAGIC_SIZE};
    uint32_t version = sw_cursor_number(&cursor, 4);
    if (version != SW_WEAVE_VERSION)
        return sw_fail(error, "format version %u, but this stackweave reads %d; upgrade it",
                       version, SW_WEAVE_VERSION);
    sw_input_pass(input, SW_WEAVE_HEADER_SIZE);
    return true;
}

static uint64_t count_rest(struct sw_input *input)
{
    uint64_t start = input->position;
    for (size_t size; (size = sw_input_look(input, 1).size);)
        sw_input_pass(input, size);
    return input->position - start;
}

static void describe_fault(struct sw_reading *reading, const char *fault)
{
    const struct sw_profile *profile = reading->profile;
    uint64_t offset = reading->input->position, unread = count_rest(reading->input);
    SW_AUTO_FREE char *outcome = profile->spans.count
                                     ? sw_format_text("using the %.1f s before that",
                                                      (double)profile->counters.elapsed_ns / 1e9)
                                     : sw_copy_text("no sample comes before that");
    sw_fail(&reading->warning,
            "the recording is %s at byte %" PRIu64 ", with %" PRIu64 " byte%s left unread; %s",
            reading->input->failure ? "unreadable" : fault, offset, unread, unread == 1 ? "" : "s",
            outcome);
    reading->warning.code = unread ? EBADMSG : 0;
}

bool sw_weave_read_input(struct sw_reading *reading, struct sw_error *error)
{
    if (!read_header(reading->input, error))
        return false;
    struct reader reader = open_reader(reading);
    reader.ledger.contention = &reading->profile->contention;
    const char *fault = read_chunks(&reader, reading->input);
    sw_gil_ledger_close(&reader.ledger);
    if (fault)
        describe_fault(reading, fault);
    close_reader(&reader);
    sw_jit_join(reading->profile);
    return true;
}

bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error)
{
    struct sw_input input = {.fd = fd};
    struct sw_reading reading = {&input, NULL, detail, .profile = profile};
    bool read = sw_weave_read_input(&reading, error);
    *warning = reading.warning;
    sw_reading_end(&reading);
    sw_input_close(&input);
    return read;
}

struct sw_weave_follower {
    int fd;
    struct sw_reading reading;
    struct reader reader;
    SW_VECTOR(uint8_t) bytes; /* of the header or chunk that is arriving */
    bool has_header;
};

struct sw_weave_follower *sw_weave_follower_open(int fd, struct sw_profile *profile)
{
    struct sw_weave_follower *follower = SW_NEW(struct sw_weave_follower);
    follower->fd = fd;
    follower->reading = (struct sw_reading){.detail = SW_DETAIL_TIMES, .profile = profile};
    follower->reader = open_reader(&follower->reading);
    return follower;
}

/* Never past `size`, so that whatever is left keeps the descriptor readable. */
static bool gather(struct sw_weave_follower *follower, size_t size)
{
    SW_VECTOR_RESERVE(&follower->bytes, size);
    for (ssize_t got = 1; got > 0 && follower->bytes.count < size;
         follower->bytes.count += SW_MAX(got, 0))
        got = read(follower->fd, follower->bytes.items + follower->bytes.count,
                   size - follower->bytes.count);
    return follower->bytes.count >= size;
}

enum sw_weave_news sw_weave_follower_read(struct sw_weave_follower *follower)
{
    if (!follower->has_header) {
        if (!gather(follower, SW_WEAVE_HEADER_SIZE))
            return SW_WEAVE_NOTHING_YET;
        follower->has_header = true;
        follower->bytes.count = 0;
    }
    enum outcome outcome = CUT_OFF;
    for (size_t size = SW_WEAVE_CHUNK_HEADER_SIZE; outcome == CUT_OFF;) {
        if (!gather(follower, size))
            return SW_WEAVE_NOTHING_YET;
        struct sw_bytes bytes = {follower->bytes.items, follower->bytes.count};
        outcome = read_chunk(&follower->reader, bytes, &size);
    }
    follower->bytes.count = 0;
    return outcome == READ ? SW_WEAVE_MORE : SW_WEAVE_OVER;
}

bool sw_weave_follower_needs_stacks(const struct sw_weave_follower *follower)
{
    return follower->reader.stacks.count > 1;
}

void sw_weave_follower_free(struct sw_weave_follower *follower)
{
    if (!follower)
        return;
    close_reader(&follower->reader);
    sw_reading_end(&follower->reading);
    SW_VECTOR_FREE(&follower->bytes);
    free(follower);
}
