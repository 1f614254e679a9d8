/* Each part is written before its first use, so that a file that is cut off can name all the
 * samples that it has. */
#include "format/export.h"
#include "format/pprof.h"
#include "format/protobuf.h"
#include "profile/amount.h"
#include "profile/function_name.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

enum {
    BATCH_SIZE = 64 << 10,
    GZIP_WINDOW_BITS = 15 + 16,
    PROGRAM_MAPPING = 1, /* pprof calls the profile by the first mapping's file */
};

/* By stack. A location is a real frame and the frames that are inlined into it. */
struct place {
    uint32_t location, below; /* `below` is the stack that calls the location */
};

struct writer {
    struct sw_export export;
    z_stream gzip;
    sw_message batch;
    struct sw_strings strings;
    struct sw_map mappings, functions, locations;
    struct place *places;
    bool is_labelled;
};

static void compress_batch(struct writer *writer, int flush)
{
    uint8_t room[16 << 10];
    writer->gzip.next_in = writer->batch.items;
    writer->gzip.avail_in = writer->batch.count;
    do {
        writer->gzip.next_out = room;
        writer->gzip.avail_out = sizeof room;
        deflate(&writer->gzip, flush);
        sw_output_bytes(writer->export.output, room, sizeof room - writer->gzip.avail_out);
    } while (!writer->gzip.avail_out);
    writer->batch.count = 0;
}

/* Frees the message. */
static void put_part(struct writer *writer, enum sw_pprof_field field, sw_message *message)
{
    sw_protobuf_put_message(&writer->batch, field, message);
    SW_VECTOR_FREE(message);
    if (writer->batch.count >= BATCH_SIZE)
        compress_batch(writer, Z_NO_FLUSH);
}

static uint32_t string_of(struct writer *writer, const char *text)
{
    size_t known = writer->strings.texts.count;
    uint32_t index = sw_strings_add(&writer->strings, text);
    if (index > known)
        sw_protobuf_put_bytes(&writer->batch, SW_PPROF_STRING, text, strlen(text));
    return index;
}

static void put_type(struct writer *writer, enum sw_pprof_field field, const char *name,
                     const char *unit)
{
    sw_message type = {0};
    sw_protobuf_put_number(&type, SW_PPROF_TYPE_NAME, string_of(writer, name));
    sw_protobuf_put_number(&type, SW_PPROF_TYPE_UNIT, string_of(writer, unit));
    put_part(writer, field, &type);
}

/* It claims to have every name, or pprof would go looking for the binary. */
static void put_mapping(struct writer *writer, uint64_t id, const char *file)
{
    sw_message mapping = {0};
    sw_protobuf_put_number(&mapping, SW_PPROF_ID, id);
    sw_protobuf_put_number(&mapping, SW_PPROF_MAPPING_FILE, string_of(writer, file));
    for (int has = SW_PPROF_MAPPING_HAS_FUNCTIONS; has <= SW_PPROF_MAPPING_HAS_INLINE_FRAMES; has++)
        sw_protobuf_put_number(&mapping, has, true);
    put_part(writer, SW_PPROF_MAPPING, &mapping);
}

static uint64_t mapping_of(struct writer *writer, uint32_t library)
{
    if (library && !sw_map_get(&writer->mappings, library)) {
        uint64_t id = PROGRAM_MAPPING + 1 + writer->mappings.count;
        sw_map_put(&writer->mappings, library, id);
        put_mapping(writer, id, writer->export.texts[library]);
    }
    return sw_map_get(&writer->mappings, library);
}

/* It gets no symbol: pprof would take `<module>` for a C++ template, and cut it down to nothing. */
static uint64_t function_of(struct writer *writer, const struct sw_frame *frame)
{
    uint64_t key = sw_hash_bytes((uint64_t[]){frame->name, frame->file, frame->first_line},
                                 3 * sizeof(uint64_t));
    if (sw_map_get(&writer->functions, key))
        return sw_map_get(&writer->functions, key);
    const char **texts = writer->export.texts;
    uint64_t id = writer->functions.count + 1;
    sw_map_put(&writer->functions, key, id);
    sw_message function = {0};
    sw_protobuf_put_number(&function, SW_PPROF_ID, id);
    sw_protobuf_put_number(&function, SW_PPROF_FUNCTION_NAME,
                           string_of(writer, texts[frame->name]));
    sw_protobuf_put_number(&function, SW_PPROF_FUNCTION_FILE,
                           string_of(writer, texts[frame->file]));
    sw_protobuf_put_number(&function, SW_PPROF_FUNCTION_FIRST_LINE, frame->first_line);
    put_part(writer, SW_PPROF_FUNCTION, &function);
    return id;
}

static const struct sw_frame *top_of(const struct sw_profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack - 1].frame];
}

/* The offset that a C function without a symbol is named by, or 0. */
static uint64_t address_of(const struct writer *writer, const struct sw_frame *frame)
{
    const char *name = writer->export.texts[frame->name];
    if (!frame->library || frame->file || !sw_name_is_address(name))
        return 0;
    char *end;
    uint64_t address = strtoull(name, &end, 16);
    return *end ? 0 : address;
}

static void put_location(struct writer *writer, uint32_t stack)
{
    const struct sw_profile *profile = writer->export.profile;
    struct place place = writer->places[stack];
    uint64_t address = address_of(writer, top_of(profile, stack));
    sw_message location = {0}, line = {0};
    sw_protobuf_put_number(&location, SW_PPROF_ID, place.location);
    sw_protobuf_put_number(&location, SW_PPROF_LOCATION_MAPPING,
                           mapping_of(writer, top_of(profile, stack)->library));
    sw_protobuf_put_number(&location, SW_PPROF_LOCATION_ADDRESS, address);
    for (; !address && stack != place.below; stack = profile->stacks.items[stack - 1].caller) {
        const struct sw_frame *frame = top_of(profile, stack);
        sw_protobuf_put_number(&line, SW_PPROF_LINE_FUNCTION, function_of(writer, frame));
        sw_protobuf_put_number(&line, SW_PPROF_LINE_NUMBER, frame->line);
        sw_protobuf_put_message(&location, SW_PPROF_LOCATION_LINE, &line);
    }
    put_part(writer, SW_PPROF_LOCATION, &location);
    SW_VECTOR_FREE(&line);
}

/* Its host may have been hidden, and what is then its caller is not. */
static bool is_inlined(const struct writer *writer, uint32_t stack)
{
    const struct sw_profile *profile = writer->export.profile;
    uint32_t caller = profile->stacks.items[stack - 1].caller;
    const struct sw_frame *frame = top_of(profile, stack);
    return frame->flags & SW_FRAME_INLINED && caller && !address_of(writer, frame) &&
           top_of(profile, caller)->kind == frame->kind &&
           top_of(profile, caller)->library == frame->library;
}

static void put_locations(struct writer *writer)
{
    const struct sw_profile *profile = writer->export.profile;
    for (uint32_t stack = 1; stack <= profile->stacks.count; stack++) {
        struct sw_stack top = profile->stacks.items[stack - 1];
        struct place host =
            is_inlined(writer, stack) ? writer->places[top.caller] : (struct place){0, top.caller};
        uint64_t key = (uint64_t)host.location << 32 | top.frame;
        bool is_new = !sw_map_get(&writer->locations, key);
        if (is_new)
            sw_map_put(&writer->locations, key, writer->locations.count + 1);
        writer->places[stack] = (struct place){sw_map_get(&writer->locations, key), host.below};
        if (is_new)
            put_location(writer, stack);
    }
}

/* One of `text` and `number` is the value. A label without one is left out. */
static void put_label(struct writer *writer, sw_message *sample, const char *key, const char *text,
                      uint32_t number)
{
    if (!number && !*text)
        return;
    sw_message label = {0};
    sw_protobuf_put_number(&label, SW_PPROF_LABEL_KEY, string_of(writer, key));
    sw_protobuf_put_number(&label, SW_PPROF_LABEL_TEXT, string_of(writer, text));
    sw_protobuf_put_number(&label, SW_PPROF_LABEL_NUMBER, number);
    sw_protobuf_put_message(sample, SW_PPROF_SAMPLE_LABEL, &label);
    SW_VECTOR_FREE(&label);
}

static void put_labels(struct writer *writer, sw_message *sample, const struct sw_span *span,
                       bool with_command)
{
    const struct sw_export *export = &writer->export;
    const struct sw_profile_thread *thread = &export->profile->threads.items[span->thread];
    const struct sw_profile_process *process = &export->profile->processes.items[thread->process];
    put_label(writer, sample, SW_PPROF_PID, "", process->pid);
    if (with_command)
        put_label(writer, sample, SW_PPROF_COMMAND, export->texts[process->command], 0);
    put_label(writer, sample, SW_PPROF_TID, "", thread->tid);
    put_label(writer, sample, SW_PPROF_THREAD_NAME, export->texts[thread->name], 0);
    put_label(writer, sample, SW_PPROF_STATE, sw_export_state_name(span->state), 0);
}

static void put_sample(struct writer *writer, const struct sw_span *span, bool with_command)
{
    const struct sw_export *export = &writer->export;
    sw_message sample = {0}, list = {0};
    for (uint32_t stack = span->stack; stack; stack = writer->places[stack].below)
        sw_protobuf_put_varint(&list, writer->places[stack].location);
    sw_protobuf_put_message(&sample, SW_PPROF_SAMPLE_LOCATIONS, &list);
    sw_protobuf_put_varint(&list, span->count);
    if (export->is_timed)
        sw_protobuf_put_varint(&list, SW_MIN(sw_export_duration_ns(export, span), INT64_MAX));
    sw_protobuf_put_message(&sample, SW_PPROF_SAMPLE_VALUES, &list);
    if (writer->is_labelled)
        put_labels(writer, &sample, span, with_command);
    put_part(writer, SW_PPROF_SAMPLE, &sample);
    SW_VECTOR_FREE(&list);
}

static const char *name_time(const struct sw_profile *profile, enum sw_mode mode)
{
    if (profile->mode != SW_MODE_WALL && mode != SW_MODE_GIL)
        return sw_mode_name(profile->mode);
    return sw_profile_knows_states(profile) ? sw_mode_name(mode) : "time";
}

static void put_header(struct writer *writer, enum sw_mode mode)
{
    const struct sw_export *export = &writer->export;
    const struct sw_profile *profile = export->profile;
    sw_protobuf_put_bytes(&writer->batch, SW_PPROF_STRING, "", 0);
    put_type(writer, SW_PPROF_SAMPLE_TYPE, "samples", "count");
    if (export->is_timed) {
        put_type(writer, SW_PPROF_SAMPLE_TYPE, name_time(profile, mode), "nanoseconds");
        put_type(writer, SW_PPROF_PERIOD_TYPE, name_time(profile, mode), "nanoseconds");
        sw_protobuf_put_number(&writer->batch, SW_PPROF_PERIOD, export->period_ns);
    } else {
        put_type(writer, SW_PPROF_PERIOD_TYPE, "samples", "count");
        sw_protobuf_put_number(&writer->batch, SW_PPROF_PERIOD, 1);
    }
    sw_protobuf_put_number(&writer->batch, SW_PPROF_START_NS, profile->start_unix_ns);
    sw_protobuf_put_number(&writer->batch, SW_PPROF_DURATION_NS, profile->counters.elapsed_ns);
    uint32_t runtime = profile->processes.count ? profile->processes.items[0].runtime : 0;
    put_mapping(writer, PROGRAM_MAPPING, export->texts[runtime]);
    if (profile->processes.count && profile->processes.items[0].command)
        sw_protobuf_put_number(&writer->batch, SW_PPROF_COMMENT,
                               string_of(writer, sw_export_title(export)));
}

static void write_file(const struct sw_profile *profile, const struct sw_filter *filter,
                       struct sw_output *output, bool is_labelled)
{
    SW_AUTO_FREE struct place *places = sw_alloc(profile->stacks.count + 1, sizeof *places);
    struct writer writer = {.places = places, .is_labelled = is_labelled};
    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        output->failure = ENOMEM;
        return;
    }
    writer.export = sw_export_start(profile, output);
    put_header(&writer, filter->mode);
    put_locations(&writer);
    bool with_command = sw_profile_spans_processes(profile, filter->mode);
    for (size_t i = 0; i < profile->spans.count && !output->failure; i++)
        put_sample(&writer, &profile->spans.items[i], with_command);
    compress_batch(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
    SW_VECTOR_FREE(&writer.batch);
    sw_strings_free(&writer.strings);
    sw_map_free(&writer.mappings);
    sw_map_free(&writer.functions);
    sw_map_free(&writer.locations);
    sw_export_end(&writer.export);
}

void sw_pprof_write(const struct sw_profile *profile, const struct sw_filter *filter,
                    struct sw_output *output)
{
    write_file(profile, filter, output, true);
}

void sw_pprof_write_unlabelled(const struct sw_profile *profile, const struct sw_filter *filter,
                               struct sw_output *output)
{
    write_file(profile, filter, output, false);
}
