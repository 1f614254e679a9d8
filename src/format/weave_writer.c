#include "format/weave_writer.h"

#include "base/output.h"
#include "format/weave.h"
#include "format/weave_columns.h"

#include <errno.h>
#include <string.h>

enum {
    USUAL_CHUNK_SIZE = 256 << 10,
    STACKS_KEPT = 1 << 17,
    PACKING_LEVEL = 4,
    LONGEST_VARINT = 10,
    MOST_FIELDS = 8,
};

/* How much of a JIT log the file has. */
struct log_progress {
    size_t bytes, stamp, compilations;
    bool is_cut;
};

struct sw_weave_writer {
    int fd;
    int failure; /* an errno value. Nothing may follow a broken chunk, so it sticks. */
    z_stream compressor;
    SW_VECTOR(uint8_t) records, chunk;
    bool packs; /* spans go in columns, and the file into `packed` */
    SW_VECTOR(uint8_t) packed;
    uint64_t previous_time_ns; /* of the last span in `records` */
    /* What the file has already. */
    size_t strings, frames, stacks, source_lines, labels;
    SW_VECTOR(struct log_progress) jit_logs;
    SW_VECTOR(struct sw_profile_process) processes;
    SW_VECTOR(struct sw_profile_thread) threads;
};

static void store_number(uint8_t *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = value >> (8 * i);
}

static size_t store_varint(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = value | 0x80;
    bytes[size] = value;
    return size + 1;
}

/* Returns 0 if compressing would save nothing. */
static size_t compress_records(struct sw_weave_writer *writer, uint8_t *payload)
{
    z_stream *stream = &writer->compressor;
    deflateReset(stream);
    stream->next_in = writer->records.items;
    stream->next_out = payload;
    stream->avail_in = stream->avail_out = writer->records.count;
    return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static void emit(struct sw_weave_writer *writer, const uint8_t *bytes, size_t size)
{
    if (writer->packs) {
        SW_VECTOR_RESERVE(&writer->packed, writer->packed.count + size);
        memcpy(writer->packed.items + writer->packed.count, bytes, size);
        writer->packed.count += size;
    } else if (!writer->failure && !sw_write_all(writer->fd, bytes, size)) {
        writer->failure = errno;
    }
}

static void write_header(struct sw_weave_writer *writer, int compression)
{
    uint8_t header[SW_WEAVE_HEADER_SIZE] = SW_WEAVE_MAGIC;
    store_number(header + SW_WEAVE_MAGIC_SIZE, SW_WEAVE_VERSION, 4);
    if (deflateInit(&writer->compressor, compression) != Z_OK)
        writer->failure = ENOMEM;
    emit(writer, header, sizeof header);
}

static void write_chunk(struct sw_weave_writer *writer, enum sw_weave_chunk kind)
{
    size_t size = writer->records.count;
    SW_VECTOR_RESERVE(&writer->chunk, SW_WEAVE_CHUNK_HEADER_SIZE + size);
    uint8_t *header = writer->chunk.items, *payload = header + SW_WEAVE_CHUNK_HEADER_SIZE;
    size_t compressed_size = size ? compress_records(writer, payload) : 0;
    size_t stored_size = compressed_size ? compressed_size : size;
    if (size && !compressed_size)
        memcpy(payload, writer->records.items, size);
    store_number(header, kind, 2);
    store_number(header + 2, compressed_size ? SW_WEAVE_ZLIB : SW_WEAVE_PLAIN, 2);
    store_number(header + 4, stored_size, 4);
    store_number(header + 8, size, 4);
    store_number(header + SW_WEAVE_CHECKSUM_OFFSET, sw_weave_checksum(header, payload, stored_size),
                 4);
    emit(writer, header, SW_WEAVE_CHUNK_HEADER_SIZE + stored_size);
    writer->records.count = 0;
    writer->previous_time_ns = 0;
}

/* A record's body is its numbers, then `text_size` bytes of text. */
static void put_record(struct sw_weave_writer *writer, enum sw_weave_record kind,
                       const uint64_t *fields, size_t count, const char *text, size_t text_size)
{
    uint8_t body[MOST_FIELDS * LONGEST_VARINT];
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += store_varint(body + size, fields[i]);
    SW_VECTOR_RESERVE(&writer->records,
                      writer->records.count + 1 + LONGEST_VARINT + size + text_size);
    uint8_t *at = writer->records.items + writer->records.count;
    at += store_varint(at, kind);
    at += store_varint(at, size + text_size);
    at = mempcpy(mempcpy(at, body, size), text, text_size);
    writer->records.count = at - writer->records.items;
    if (writer->records.count >= USUAL_CHUNK_SIZE)
        write_chunk(writer, SW_WEAVE_CHUNK_RECORDS);
}

#define PUT(writer, kind, ...)                                                                     \
    do {                                                                                           \
        const uint64_t fields[] = {__VA_ARGS__};                                                   \
        _Static_assert(SW_COUNT(fields) <= MOST_FIELDS, "too many fields");                        \
        put_record(writer, kind, fields, SW_COUNT(fields), "", 0);                                 \
    } while (0)

static void put_jit_bytes(struct sw_weave_writer *writer, size_t index,
                          const struct sw_jit_log *log)
{
    struct log_progress *done = &writer->jit_logs.items[index];
    while (done->bytes < log->bytes.count) {
        const struct sw_jit_stamp *stamp = &log->stamps.items[done->stamp];
        size_t end = done->stamp + 1 < log->stamps.count ? stamp[1].offset : log->bytes.count;
        size_t size = SW_MIN(end - done->bytes, SW_WEAVE_STRING_LIMIT);
        if (size)
            put_record(writer, SW_WEAVE_JIT_BYTES, (uint64_t[]){index, stamp->time_ns, size}, 3,
                       (const char *)log->bytes.items + done->bytes, size);
        done->bytes += size;
        done->stamp += !size;
    }
}

static void put_jit_log(struct sw_weave_writer *writer, size_t index, const struct sw_jit_log *log)
{
    PUT(writer, SW_WEAVE_JIT_LOG, index, (uint32_t)log->pid, log->parent, log->inherited,
        log->start_ns, writer->jit_logs.items[index].is_cut);
}

static void put_jit_logs(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    for (size_t i = 0; i < profile->jit_logs.count; i++) {
        const struct sw_jit_log *log = &profile->jit_logs.items[i];
        if (i == writer->jit_logs.count) {
            SW_VECTOR_PUSH(&writer->jit_logs, (struct log_progress){0});
            put_jit_log(writer, i, log);
        }
        put_jit_bytes(writer, i, log);
        struct log_progress *done = &writer->jit_logs.items[i];
        while (done->compilations < log->compilations.count) {
            const struct sw_jit_compilation *next = &log->compilations.items[done->compilations++];
            PUT(writer, SW_WEAVE_JIT_COMPILATION, i, next->position, next->time_ns,
                next->duration_ns);
        }
        if (log->is_cut && !done->is_cut) {
            done->is_cut = true;
            put_jit_log(writer, i, log);
        }
    }
}

static void put_tables(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    while (writer->strings < profile->strings.texts.count) {
        const char *text = sw_strings_get(&profile->strings, ++writer->strings);
        uint64_t size = strnlen(text, SW_WEAVE_STRING_LIMIT);
        put_record(writer, SW_WEAVE_STRING, &size, 1, text, size);
    }
    while (writer->frames < profile->frames.count) {
        const struct sw_frame *frame = &profile->frames.items[writer->frames++];
        if (frame->jit_spot) {
            const struct sw_jit_spot *spot = &profile->jit_spots.items[frame->jit_spot - 1];
            PUT(writer, SW_WEAVE_JIT_SPOT, spot->address, spot->log, spot->trace, spot->operation);
        }
        PUT(writer, SW_WEAVE_FRAME, frame->kind, frame->flags, frame->name, frame->file,
            frame->short_file, frame->library, (uint32_t)frame->line, (uint32_t)frame->first_line);
    }
    while (writer->stacks < profile->stacks.count) {
        const struct sw_stack *stack = &profile->stacks.items[writer->stacks++];
        PUT(writer, SW_WEAVE_STACK, writer->stacks - stack->caller, stack->frame);
    }
    while (writer->source_lines < profile->source_lines.count) {
        const struct sw_source_line *line = &profile->source_lines.items[writer->source_lines++];
        PUT(writer, SW_WEAVE_SOURCE_LINE, line->file, (uint32_t)line->line, line->text);
    }
}

static void put_processes(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    SW_VECTOR_RESERVE(&writer->processes, profile->processes.count);
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct sw_profile_process *process = &profile->processes.items[i];
        if (i < writer->processes.count &&
            memcmp(process, &writer->processes.items[i], sizeof *process) == 0)
            continue;
        writer->processes.items[i] = *process;
        PUT(writer, SW_WEAVE_PROCESS, i, (uint32_t)process->pid, (uint32_t)process->parent_pid,
            process->command, process->runtime);
    }
    writer->processes.count = profile->processes.count;
}

static void put_threads(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    SW_VECTOR_RESERVE(&writer->threads, profile->threads.count);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct sw_profile_thread *thread = &profile->threads.items[i];
        if (i < writer->threads.count &&
            memcmp(thread, &writer->threads.items[i], sizeof *thread) == 0)
            continue;
        writer->threads.items[i] = *thread;
        PUT(writer, SW_WEAVE_THREAD, i, thread->process, (uint32_t)thread->tid, thread->name);
    }
    writer->threads.count = profile->threads.count;
}

static void put_labels(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    while (writer->labels < profile->labels.count) {
        const struct sw_profile_label *label = &profile->labels.items[writer->labels++];
        if (label->process == SW_EVERY_PROCESS)
            PUT(writer, SW_WEAVE_LABEL, label->key, label->value);
        else
            PUT(writer, SW_WEAVE_PROCESS_LABEL, label->process, label->key, label->value);
    }
}

static void put_span(struct sw_weave_writer *writer, enum sw_weave_record kind,
                     const struct sw_span *span)
{
    uint64_t zigzag = sw_weave_zigzag(span->time_ns - writer->previous_time_ns);
    writer->previous_time_ns = span->time_ns;
    PUT(writer, kind, span->thread, span->state, span->count, span->stack, zigzag,
        span->duration_ns);
}

static void put_columns(struct sw_weave_writer *writer, enum sw_weave_record kind,
                        const sw_spans *spans)
{
    SW_AUTO_FREE uint64_t *ends_ns = sw_alloc(writer->threads.count, sizeof *ends_ns);
    sw_column_bytes body = {0};
    for (size_t first = 0; first < spans->count; first += SW_COLUMN_SPANS) {
        uint64_t count = SW_MIN(spans->count - first, SW_COLUMN_SPANS);
        body.count = 0;
        sw_columns_write(spans->items + first, count, ends_ns, &body);
        put_record(writer, kind, &count, 1, (const char *)body.items, body.count);
    }
    SW_VECTOR_FREE(&body);
}

static void put_spans(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    if (writer->packs) {
        put_columns(writer, SW_WEAVE_SPAN_COLUMNS, &profile->spans);
        put_columns(writer, SW_WEAVE_TASK_SPAN_COLUMNS, &profile->task_spans);
        return;
    }
    SW_VECTOR_EACH (span, &profile->spans)
        put_span(writer, SW_WEAVE_SPAN, span);
    SW_VECTOR_EACH (span, &profile->task_spans)
        put_span(writer, SW_WEAVE_TASK_SPAN, span);
}

static void put_profile(struct sw_weave_writer *writer, const struct sw_profile *profile)
{
    static const enum sw_weave_mode modes[] = {[SW_MODE_CPU] = SW_WEAVE_MODE_CPU,
                                               [SW_MODE_WALL] = SW_WEAVE_MODE_WALL,
                                               [SW_MODE_GIL] = SW_WEAVE_MODE_GIL};
    put_jit_logs(writer, profile);
    put_tables(writer, profile);
    put_processes(writer, profile);
    put_threads(writer, profile);
    put_labels(writer, profile);
    PUT(writer, SW_WEAVE_RECORDING, profile->start_unix_ns, profile->rate_hz, profile->engine,
        modes[profile->mode], profile->lacks_times);
    put_spans(writer, profile);
    SW_VECTOR_EACH (reading, &profile->memory)
        PUT(writer, SW_WEAVE_MEMORY, reading->process, reading->time_ns, reading->resident_bytes);
    SW_VECTOR_EACH (rise, &profile->rises)
        PUT(writer, SW_WEAVE_RISE, rise->thread, rise->stack, rise->time_ns, rise->bytes,
            rise->from_bytes);
    const struct sw_counters *counters = &profile->counters;
    PUT(writer, SW_WEAVE_COUNTERS, counters->elapsed_ns, counters->ticks, counters->late,
        counters->lost, counters->retried, counters->torn, counters->gaps);
}

static bool check(const struct sw_weave_writer *writer, struct sw_error *error)
{
    errno = writer->failure;
    return !writer->failure || sw_fail_errno(error, "cannot write the recording");
}

struct sw_weave_writer *sw_weave_writer_open(int fd, struct sw_error *error)
{
    struct sw_weave_writer *writer = SW_NEW(struct sw_weave_writer);
    writer->fd = fd;
    write_header(writer, Z_BEST_SPEED);
    if (check(writer, error))
        return writer;
    sw_weave_writer_free(writer);
    return NULL;
}

bool sw_weave_writer_append(struct sw_weave_writer *writer, struct sw_profile *profile,
                            struct sw_error *error)
{
    put_profile(writer, profile);
    profile->spans.count = profile->task_spans.count = profile->memory.count =
        profile->rises.count = 0;
    if (profile->stacks.count > STACKS_KEPT) {
        put_record(writer, SW_WEAVE_FORGET_STACKS, NULL, 0, "", 0);
        sw_profile_forget_stacks(profile);
        writer->stacks = 0;
    }
    write_chunk(writer, SW_WEAVE_CHUNK_RECORDS);
    return check(writer, error);
}

bool sw_weave_writer_finish(struct sw_weave_writer *writer, struct sw_error *error)
{
    write_chunk(writer, SW_WEAVE_CHUNK_END);
    return check(writer, error);
}

void sw_weave_writer_free(struct sw_weave_writer *writer)
{
    if (!writer)
        return;
    deflateEnd(&writer->compressor);
    SW_VECTOR_FREE(&writer->records);
    SW_VECTOR_FREE(&writer->chunk);
    SW_VECTOR_FREE(&writer->processes);
    SW_VECTOR_FREE(&writer->threads);
    SW_VECTOR_FREE(&writer->jit_logs);
    free(writer);
}

bool sw_weave_write(const struct sw_profile *profile, int fd, struct sw_error *error)
{
    struct sw_weave_writer *writer = sw_weave_writer_open(fd, error);
    if (!writer)
        return false;
    put_profile(writer, profile);
    write_chunk(writer, SW_WEAVE_CHUNK_RECORDS);
    bool written = sw_weave_writer_finish(writer, error);
    sw_weave_writer_free(writer);
    return written;
}

uint8_t *sw_weave_pack(const struct sw_profile *profile, size_t *size)
{
    struct sw_weave_writer *writer = SW_NEW(struct sw_weave_writer);
    writer->packs = true;
    write_header(writer, PACKING_LEVEL);
    put_profile(writer, profile);
    write_chunk(writer, SW_WEAVE_CHUNK_RECORDS);
    write_chunk(writer, SW_WEAVE_CHUNK_END);
    uint8_t *bytes = writer->packed.items;
    *size = writer->packed.count;
    sw_weave_writer_free(writer);
    return bytes;
}
