#include "format/weave_reader.h"

#include "base/cursor.h"
#include "format/weave.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TABLE_LIMIT = 1 << 28,
};

struct numbers {
    uint32_t *items;
    size_t count, capacity;
};

struct reader {
    int fd;
    int failure; /* an errno value */
    enum sw_detail detail;
    struct sw_profile *profile;
    SW_VECTOR(uint8_t) stored, inflated;
    struct numbers strings, frames, stacks; /* from the file's numbers to the profile's */
    struct sw_map merged;                   /* (thread, state, stack) to span + 1 */
    uint64_t previous_time_ns;
    uint64_t position; /* in the file */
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
    struct sw_frame frame;
    uint64_t kind = field(record);
    frame.kind = SW_MIN(kind, SW_FRAME_MARKER);
    frame.flags = field(record);
    frame.name = field_in(record, &reader->strings);
    frame.file = field_in(record, &reader->strings);
    frame.short_file = field_in(record, &reader->strings);
    frame.library = field_in(record, &reader->strings);
    frame.line = (int32_t)field_32(record);
    frame.first_line = (int32_t)field_32(record);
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

/* Returns false if the span must be added as the first of its kind. */
static bool merge_span(struct reader *reader, const struct sw_span *span)
{
    uint64_t key = ((uint64_t)span->thread * SW_STATE_COUNT + span->state) << 32 | span->stack;
    uint64_t number = sw_map_get(&reader->merged, key);
    struct sw_span *known = number ? &reader->profile->spans.items[number - 1] : NULL;
    if (!known || span->count > UINT32_MAX - known->count) {
        sw_map_put(&reader->merged, key, reader->profile->spans.count + 1);
        return false;
    }
    known->count += span->count;
    known->duration_ns += span->duration_ns;
    return true;
}

static void read_span(struct reader *reader, struct sw_cursor *record)
{
    struct sw_span span;
    span.thread = field_below(record, reader->profile->threads.count);
    uint64_t state = field(record);
    span.state = state < SW_STATE_COUNT ? state : SW_STATE_BLOCKED;
    span.count = field_32(record);
    span.stack = field_in(record, &reader->stacks);
    uint64_t zigzag = field(record);
    reader->previous_time_ns += zigzag >> 1 ^ -(zigzag & 1);
    span.time_ns = reader->previous_time_ns;
    span.duration_ns = field(record);
    if (!record->failed && !(reader->detail == SW_DETAIL_TOTALS && merge_span(reader, &span)))
        SW_VECTOR_PUSH(&reader->profile->spans, span);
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
    [SW_WEAVE_STRING] = read_string,     [SW_WEAVE_FRAME] = read_frame,
    [SW_WEAVE_STACK] = read_stack,       [SW_WEAVE_FORGET_STACKS] = read_forget_stacks,
    [SW_WEAVE_PROCESS] = read_process,   [SW_WEAVE_THREAD] = read_thread,
    [SW_WEAVE_SPAN] = read_span,         [SW_WEAVE_RECORDING] = read_recording,
    [SW_WEAVE_COUNTERS] = read_counters,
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

/* Returns how many bytes there were. */
static size_t read_bytes(struct reader *reader, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size && !reader->failure) {
        ssize_t got = read(reader->fd, bytes + done, size - done);
        if (!got)
            break;
        if (got > 0)
            done += got;
        else if (errno != EINTR)
            reader->failure = errno;
    }
    reader->position += done;
    return done;
}

static bool read_payload(struct reader *reader, unsigned encoding, size_t size)
{
    if (encoding == SW_WEAVE_PLAIN)
        return read_records(reader, (struct sw_bytes){reader->stored.items, reader->stored.count});
    if (encoding != SW_WEAVE_ZLIB)
        return false;
    SW_VECTOR_RESERVE(&reader->inflated, size);
    uLongf got = size;
    int result =
        uncompress(reader->inflated.items, &got, reader->stored.items, reader->stored.count);
    return result == Z_OK && got == size &&
           read_records(reader, (struct sw_bytes){reader->inflated.items, size});
}

static bool is_too_large(const struct reader *reader)
{
    const struct sw_profile *profile = reader->profile;
    return reader->strings.count + reader->frames.count + reader->stacks.count +
               profile->stacks.count + profile->threads.count + profile->processes.count >
           TABLE_LIMIT;
}

/* Returns NULL at the file's proper end, or else what is wrong at `offset`. */
static const char *read_chunks(struct reader *reader, uint64_t *offset)
{
    for (;; *offset += SW_WEAVE_CHUNK_HEADER_SIZE + reader->stored.count) {
        uint8_t header[SW_WEAVE_CHUNK_HEADER_SIZE];
        if (read_bytes(reader, header, sizeof header) < sizeof header)
            return "cut off";
        struct sw_cursor cursor = {.bytes = {header, sizeof header}};
        unsigned kind = sw_cursor_number(&cursor, 2);
        unsigned encoding = sw_cursor_number(&cursor, 2);
        size_t stored_size = sw_cursor_number(&cursor, 4);
        size_t size = sw_cursor_number(&cursor, 4);
        uint32_t checksum = sw_cursor_number(&cursor, 4);
        if (stored_size > SW_WEAVE_CHUNK_LIMIT || size > SW_WEAVE_CHUNK_LIMIT)
            return "damaged";
        SW_VECTOR_RESERVE(&reader->stored, stored_size);
        reader->stored.count = read_bytes(reader, reader->stored.items, stored_size);
        if (reader->stored.count < stored_size)
            return "cut off";
        if (checksum != sw_weave_checksum(header, reader->stored.items, stored_size))
            return "damaged";
        if (kind == SW_WEAVE_CHUNK_END)
            return NULL;
        if (is_too_large(reader))
            return "too large";
        if (kind == SW_WEAVE_CHUNK_RECORDS && !read_payload(reader, encoding, size))
            return "damaged";
    }
}

static bool read_header(struct reader *reader, struct sw_error *error)
{
    uint8_t header[SW_WEAVE_HEADER_SIZE];
    size_t size = read_bytes(reader, header, sizeof header);
    errno = reader->failure;
    if (reader->failure)
        return sw_fail_errno(error, "cannot be read");
    if (!size)
        return sw_fail(error, "the file is empty");
    if (size < sizeof header || memcmp(header, SW_WEAVE_MAGIC, SW_WEAVE_MAGIC_SIZE) != 0)
        return sw_fail(error, "not a recording; make one with `stackweave record -o NAME.weave`");
    struct sw_cursor cursor = {.bytes = {header, size}, .position = SW_WEAVE_MAGIC_SIZE};
    uint32_t version = sw_cursor_number(&cursor, 4);
    if (version != SW_WEAVE_VERSION)
        return sw_fail(error, "format version %u, but this stackweave reads %d; upgrade it",
                       version, SW_WEAVE_VERSION);
    return true;
}

static uint64_t file_size(struct reader *reader)
{
    struct stat status;
    if (fstat(reader->fd, &status) == 0 && S_ISREG(status.st_mode))
        return SW_MAX((uint64_t)status.st_size, reader->position);
    uint8_t discarded[4096];
    while (read_bytes(reader, discarded, sizeof discarded))
        continue;
    return reader->position;
}

static void describe_fault(struct reader *reader, const char *fault, uint64_t offset,
                           struct sw_error *warning)
{
    const struct sw_profile *profile = reader->profile;
    uint64_t unread = file_size(reader) - offset;
    SW_AUTO_FREE char *outcome = profile->spans.count
                                     ? sw_format_text("using the %.1f s before that",
                                                      (double)profile->counters.elapsed_ns / 1e9)
                                     : sw_copy_text("no sample comes before that");
    sw_fail(
        warning, "the recording is %s at byte %" PRIu64 ", with %" PRIu64 " byte%s left unread; %s",
        reader->failure ? "unreadable" : fault, offset, unread, unread == 1 ? "" : "s", outcome);
    warning->code = unread ? EBADMSG : 0;
}

bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error)
{
    *warning = (struct sw_error){0};
    struct reader reader = {.fd = fd, .detail = detail, .profile = profile};
    if (!read_header(&reader, error))
        return false;
    profile->mode = SW_MODE_WALL;
    SW_VECTOR_PUSH(&reader.strings, 0);
    SW_VECTOR_PUSH(&reader.stacks, 0);
    uint64_t offset = SW_WEAVE_HEADER_SIZE;
    const char *fault = read_chunks(&reader, &offset);
    if (fault)
        describe_fault(&reader, fault, offset, warning);
    SW_VECTOR_FREE(&reader.stored);
    SW_VECTOR_FREE(&reader.inflated);
    SW_VECTOR_FREE(&reader.strings);
    SW_VECTOR_FREE(&reader.frames);
    SW_VECTOR_FREE(&reader.stacks);
    sw_map_free(&reader.merged);
    return true;
}
