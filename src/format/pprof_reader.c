#include "format/import.h"
#include "format/pprof_file.h"
#include "format/protobuf.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* One byte names a location, which may hold any number of inlined frames. */
    FRAMES_PER_BYTE = 16,
    FRAMES_AT_LEAST = 1 << 20,
};

enum label {
    LABEL_PID,
    LABEL_COMMAND,
    LABEL_TID,
    LABEL_THREAD_NAME,
    LABEL_COUNT
};

/* Ours, then Datadog's and Pyroscope's, then the plain ones. */
static const char *const label_keys[LABEL_COUNT][4] = {
    [LABEL_PID] = {SW_PPROF_PID, "process_id", "pid"},
    [LABEL_COMMAND] = {SW_PPROF_COMMAND},
    [LABEL_TID] = {SW_PPROF_TID, "thread id", "thread_id", "tid"},
    [LABEL_THREAD_NAME] = {SW_PPROF_THREAD_NAME, "thread name", "thread_name", "thread"},
};

struct mapping {
    uint32_t library;
    uint64_t bias; /* from an address to its offset in the file */
};

struct location {
    size_t first, count; /* in `frames`, innermost first */
};

struct reader {
    struct sw_import import;
    struct sw_pprof_file file;
    SW_VECTOR(uint32_t) strings, frames;
    /* By what `find` returns; so the first is empty. */
    struct mapping *mappings;
    struct sw_frame *functions;
    SW_VECTOR(struct location) locations;
    size_t value_column, count_column;
    double value_scale;
    sw_numbers ids, values;
    uint64_t frames_left;
    bool lacks_parts;
};

static uint32_t string_of(struct reader *reader, uint64_t index)
{
    reader->lacks_parts |= index && index >= reader->strings.count;
    return index < reader->strings.count ? reader->strings.items[index] : 0;
}

static const char *text_of(struct reader *reader, uint64_t index)
{
    return sw_strings_get(&reader->import.reading->profile->strings, string_of(reader, index));
}

static uint32_t add_text(struct reader *reader, const char *text)
{
    return sw_import_text(&reader->import, text, strlen(text));
}

/* Returns its index + 1, or 0. */
static size_t find(struct reader *reader, enum sw_pprof_field kind, uint64_t id)
{
    size_t number = sw_map_get(&reader->file.by_id[kind], id);
    reader->lacks_parts |= id && !number;
    return number;
}

static int32_t line_of(uint64_t number)
{
    return number <= INT32_MAX ? (int32_t)number : 0;
}

static struct mapping read_mapping(struct reader *reader, struct sw_bytes message)
{
    struct sw_pprof_numbers numbers = sw_pprof_numbers(message);
    return (struct mapping){
        .library = add_text(reader, basename(text_of(reader, numbers.of[SW_PPROF_MAPPING_FILE]))),
        .bias = numbers.of[SW_PPROF_MAPPING_OFFSET] - numbers.of[SW_PPROF_MAPPING_START],
    };
}

static struct sw_frame read_function(struct reader *reader, struct sw_bytes message)
{
    struct sw_pprof_numbers numbers = sw_pprof_numbers(message);
    uint32_t name = string_of(reader, numbers.of[SW_PPROF_FUNCTION_NAME]);
    return (struct sw_frame){
        .name = name ? name : string_of(reader, numbers.of[SW_PPROF_FUNCTION_SYMBOL]),
        .file = string_of(reader, numbers.of[SW_PPROF_FUNCTION_FILE]),
        .first_line = line_of(numbers.of[SW_PPROF_FUNCTION_FIRST_LINE]),
    };
}

static void read_tables(struct reader *reader)
{
    const struct sw_pprof_file *file = &reader->file;
    SW_VECTOR_EACH (text, &file->parts[SW_PPROF_STRING])
        SW_VECTOR_PUSH(&reader->strings, sw_import_text(&reader->import, text->data, text->size));
    size_t count = file->parts[SW_PPROF_MAPPING].count;
    reader->mappings = sw_alloc(count + 1, sizeof *reader->mappings);
    for (size_t i = 0; i < count; i++)
        reader->mappings[i + 1] = read_mapping(reader, file->parts[SW_PPROF_MAPPING].items[i]);
    count = file->parts[SW_PPROF_FUNCTION].count;
    reader->functions = sw_alloc(count + 1, sizeof *reader->functions);
    for (size_t i = 0; i < count; i++)
        reader->functions[i + 1] = read_function(reader, file->parts[SW_PPROF_FUNCTION].items[i]);
}

/* One without a name goes by its offset in its library, as in a recording, or else by its number.
 */
static void add_frame(struct reader *reader, struct sw_frame frame,
                      const struct sw_pprof_numbers *location)
{
    struct mapping mapping =
        reader->mappings[find(reader, SW_PPROF_MAPPING, location->of[SW_PPROF_LOCATION_MAPPING])];
    uint64_t address = location->of[SW_PPROF_LOCATION_ADDRESS];
    frame.library = mapping.library;
    if (!frame.name) {
        SW_AUTO_FREE char *name =
            address ? sw_format_text("0x%" PRIx64, address + mapping.bias)
                    : sw_format_text("[location %" PRIu64 "]", location->of[SW_PPROF_ID]);
        frame.name = add_text(reader, name);
    }
    SW_VECTOR_PUSH(&reader->frames, sw_import_frame(&reader->import, frame));
}

static void read_location(struct reader *reader, struct sw_bytes message)
{
    struct sw_pprof_numbers location = sw_pprof_numbers(message);
    size_t first = reader->frames.count;
    struct sw_frame frame = {0};
    struct sw_cursor cursor = {.bytes = message};
    bool has_line = false;
    for (struct sw_field field; sw_protobuf_next(&cursor, &field);) {
        if (field.number != SW_PPROF_LOCATION_LINE)
            continue;
        frame.flags = SW_FRAME_INLINED;
        if (has_line)
            add_frame(reader, frame, &location);
        struct sw_pprof_numbers line = sw_pprof_numbers(field.bytes);
        frame = reader->functions[find(reader, SW_PPROF_FUNCTION, line.of[SW_PPROF_LINE_FUNCTION])];
        frame.line = line_of(line.of[SW_PPROF_LINE_NUMBER]);
        has_line = true;
    }
    add_frame(reader, frame, &location);
    SW_VECTOR_PUSH(&reader->locations, (struct location){first, reader->frames.count - first});
}

struct value_type {
    const char *name, *unit;
};

static struct value_type type_at(struct reader *reader, enum sw_pprof_field kind, size_t index)
{
    if (index >= reader->file.parts[kind].count)
        return (struct value_type){"", ""};
    struct sw_pprof_numbers type = sw_pprof_numbers(reader->file.parts[kind].items[index]);
    return (struct value_type){text_of(reader, type.of[SW_PPROF_TYPE_NAME]),
                               text_of(reader, type.of[SW_PPROF_TYPE_UNIT])};
}

static bool counts_samples(struct value_type type)
{
    return strcmp(type.name, "samples") == 0 || strcmp(type.name, "sample") == 0;
}

/* The column that pprof itself shows: the one that the file names, or else the last. Returns the
 * name of its unit for the caller to free, or NULL if it has samples or their time. */
static char *choose_columns(struct reader *reader)
{
    struct sw_weights *weights = &reader->import.weights;
    const char *named = text_of(reader, reader->file.numbers[SW_PPROF_DEFAULT_SAMPLE_TYPE]);
    size_t count = reader->file.parts[SW_PPROF_SAMPLE_TYPE].count;
    reader->value_column = count ? count - 1 : 0;
    for (size_t i = count; i--;) {
        struct value_type type = type_at(reader, SW_PPROF_SAMPLE_TYPE, i);
        if (*named && strcmp(type.name, named) == 0)
            reader->value_column = i;
        if (counts_samples(type))
            reader->count_column = i, weights->has_counts = true;
    }
    struct value_type value = type_at(reader, SW_PPROF_SAMPLE_TYPE, reader->value_column);
    struct value_type period = type_at(reader, SW_PPROF_PERIOD_TYPE, 0);
    if (!*value.name) /* the names are lost, and the first column is the one that usually counts */
        reader->value_column = 0;
    weights->period_ns =
        (double)(int64_t)reader->file.numbers[SW_PPROF_PERIOD] * sw_time_unit_ns(period.unit);
    reader->value_scale = sw_time_unit_ns(value.unit);
    if (counts_samples(value) && weights->period_ns > 0 && !reader->value_scale)
        reader->value_scale = weights->period_ns;
    weights->is_time = reader->value_scale > 0;
    if (strncmp(value.name, "cpu", 3) == 0)
        reader->import.reading->profile->mode = SW_MODE_CPU;
    if (weights->is_time)
        return NULL;
    reader->value_scale = 1;
    weights->has_counts = false;
    return counts_samples(value) || !*value.name
               ? NULL
               : sw_format_text("%s (%s)", value.name, value.unit);
}

static void read_label(struct reader *reader, struct sw_bytes message, uint64_t labels[LABEL_COUNT])
{
    struct sw_pprof_numbers label = sw_pprof_numbers(message);
    const char *key = text_of(reader, label.of[SW_PPROF_LABEL_KEY]);
    uint64_t text = label.of[SW_PPROF_LABEL_TEXT];
    for (size_t kind = 0; kind < LABEL_COUNT; kind++) {
        for (size_t i = 0; i < SW_COUNT(label_keys[0]) && label_keys[kind][i]; i++) {
            if (strcmp(key, label_keys[kind][i]) != 0)
                continue;
            if (kind == LABEL_COMMAND || kind == LABEL_THREAD_NAME)
                labels[kind] = string_of(reader, text);
            else
                labels[kind] = text ? strtoull(text_of(reader, text), NULL, 10)
                                    : label.of[SW_PPROF_LABEL_NUMBER];
        }
    }
}

/* Fails if the file asks for more frames than one of its size can mean. */
static bool build_stack(struct reader *reader, uint32_t *stack)
{
    struct sw_profile *profile = reader->import.reading->profile;
    for (size_t i = reader->ids.count; i--;) {
        size_t number = find(reader, SW_PPROF_LOCATION, reader->ids.items[i]);
        if (!sw_import_has_room(&reader->import, 0))
            return false;
        if (!number) {
            *stack = sw_profile_stack(profile, *stack, sw_profile_marker(profile, "[unknown]"));
            continue;
        }
        struct location location = reader->locations.items[number - 1];
        if (location.count > reader->frames_left)
            return false;
        reader->frames_left -= location.count;
        while (location.count--)
            *stack = sw_profile_stack(profile, *stack,
                                      reader->frames.items[location.first + location.count]);
    }
    return true;
}

static bool read_sample(struct reader *reader, struct sw_bytes message)
{
    struct sw_import *import = &reader->import;
    struct sw_cursor cursor = {.bytes = message};
    uint64_t labels[LABEL_COUNT] = {0};
    bool sound = true;
    reader->ids.count = reader->values.count = 0;
    for (struct sw_field field; sw_protobuf_next(&cursor, &field);) {
        if (field.number == SW_PPROF_SAMPLE_LOCATIONS)
            sound &= sw_protobuf_unpack(&field, &reader->ids);
        else if (field.number == SW_PPROF_SAMPLE_VALUES)
            sound &= sw_protobuf_unpack(&field, &reader->values);
        else if (field.number == SW_PPROF_SAMPLE_LABEL)
            read_label(reader, field.bytes, labels);
    }
    struct sw_weight weight = {0};
    if (!sound || reader->values.count <= SW_MAX(reader->value_column, reader->count_column) ||
        !build_stack(reader, &weight.stack))
        return false;
    weight.value =
        (double)(int64_t)reader->values.items[reader->value_column] * reader->value_scale;
    if (import->weights.has_counts)
        weight.count = reader->values.items[reader->count_column];
    uint32_t process = sw_import_process(import, labels[LABEL_PID], 0, labels[LABEL_COMMAND]);
    weight.thread = sw_import_thread(import, process, labels[LABEL_TID], labels[LABEL_THREAD_NAME]);
    sw_weights_add(&import->weights, weight);
    return true;
}

static void read_samples(struct reader *reader)
{
    struct sw_pprof_file *file = &reader->file;
    const uint8_t *start = sw_input_look(reader->import.reading->input, 0).data;
    reader->frames_left = FRAMES_AT_LEAST + (uint64_t)file->size * FRAMES_PER_BYTE;
    SW_VECTOR_EACH (message, &file->parts[SW_PPROF_SAMPLE]) {
        if (!read_sample(reader, *message)) {
            file->fault = "damaged";
            file->size = message->size ? (size_t)(message->data - start) : file->size;
            return;
        }
    }
}

static void free_reader(struct reader *reader)
{
    sw_pprof_file_free(&reader->file);
    SW_VECTOR_FREE(&reader->strings);
    SW_VECTOR_FREE(&reader->frames);
    free(reader->functions);
    free(reader->mappings);
    SW_VECTOR_FREE(&reader->locations);
    SW_VECTOR_FREE(&reader->ids);
    SW_VECTOR_FREE(&reader->values);
}

bool sw_pprof_read(struct sw_reading *reading, struct sw_error *error)
{
    (void)error;
    struct reader reader = {.import.reading = reading, .file = sw_pprof_file_load(reading->input)};
    struct sw_profile *profile = reading->profile;
    profile->mode = SW_MODE_WALL;
    profile->start_unix_ns = reader.file.numbers[SW_PPROF_START_NS];
    profile->counters.elapsed_ns = reader.file.numbers[SW_PPROF_DURATION_NS];
    read_tables(&reader);
    SW_VECTOR_EACH (message, &reader.file.parts[SW_PPROF_LOCATION])
        read_location(&reader, *message);
    SW_AUTO_FREE char *unit = choose_columns(&reader);
    reader.import.weights.unit = unit;
    read_samples(&reader);
    sw_input_pass(reading->input, reader.file.size);
    /* A cut between two fields shows only in what is missing. */
    const char *fault = reader.file.fault;
    sw_import_finish(&reader.import, !fault && reader.lacks_parts ? "cut off" : fault);
    if (reader.lacks_parts && profile->spans.count)
        sw_reading_note(reading, "some names were in the part that is missing");
    free_reader(&reader);
    return true;
}
