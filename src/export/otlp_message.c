#include "export/otlp_message.h"

#include "base/clock.h"
#include "export/process_labels.h"
#include "format/export.h"
#include "format/pprof.h"

#include <ctype.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum table {
    MAPPINGS = 1,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
};

/* Fields, by message. */
enum {
    REQUEST_RESOURCE_PROFILES = 1,
    REQUEST_DICTIONARY = 2,

    RESOURCE_PROFILES_RESOURCE = 1,
    RESOURCE_PROFILES_SCOPES = 2,
    RESOURCE_ATTRIBUTES = 1,

    SCOPE_PROFILES_SCOPE = 1,
    SCOPE_PROFILES_PROFILES = 2,
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2,

    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLES = 2,
    PROFILE_START_NS = 3,
    PROFILE_DURATION_NS = 4,
    PROFILE_PERIOD_TYPE = 5,
    PROFILE_PERIOD = 6,
    PROFILE_ID = 7,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_STACK = 1,
    SAMPLE_ATTRIBUTES = 2,
    SAMPLE_VALUES = 4,
    STACK_LOCATIONS = 1, /* innermost first */

    MAPPING_FILE = 4,
    LOCATION_MAPPING = 1,
    LOCATION_LINES = 3,
    LOCATION_ATTRIBUTES = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 1,
    FUNCTION_FILE = 3,
    FUNCTION_FIRST_LINE = 4,
    LINK_TRACE = 1,
    LINK_SPAN = 2,

    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,
    VALUE_TEXT = 1,
    VALUE_INTEGER = 3,
};

struct writer {
    struct sw_otlp_message *message;
    struct sw_export export;
    char *language;      /* the type of its VM's frames */
    uint32_t *locations; /* by frame */
};

static void put_text(sw_message *message, unsigned field, const char *text)
{
    sw_protobuf_put_bytes(message, field, text, strlen(text));
}

/* Frees the part. */
static void put_part(sw_message *message, unsigned field, sw_message *part)
{
    sw_protobuf_put_message(message, field, part);
    SW_VECTOR_FREE(part);
}

/* Item 0 of each table stands for none. */
static void begin_tables(struct sw_otlp_message *message)
{
    static const uint8_t no_id[16];
    sw_message link = {0};
    sw_protobuf_put_bytes(&link, LINK_TRACE, no_id, 16);
    sw_protobuf_put_bytes(&link, LINK_SPAN, no_id, 8);
    for (enum table table = MAPPINGS; table <= STACKS; table++)
        put_part(&message->dictionary, table, table == LINKS ? &link : &(sw_message){0});
}

/* Frees the item, and returns the index of its like. */
static uint32_t intern(struct writer *writer, enum table table, sw_message *item)
{
    struct sw_map *known = &writer->message->tables[table];
    uint64_t key = sw_hash_bytes(item->items, item->count);
    if (!sw_map_get(known, key)) {
        sw_map_put(known, key, known->count + 1);
        sw_protobuf_put_message(&writer->message->dictionary, table, item);
    }
    SW_VECTOR_FREE(item);
    return sw_map_get(known, key);
}

static void put_string(struct writer *writer, sw_message *item, unsigned field, const char *text)
{
    struct sw_otlp_message *message = writer->message;
    size_t known = message->strings.texts.count;
    uint32_t index = sw_strings_add(&message->strings, text);
    if (index > known)
        put_text(&message->dictionary, STRINGS, text);
    sw_protobuf_put_number(item, field, index);
}

/* The value is the number, unless that is 0. */
static void put_value(sw_message *attribute, const char *text, uint64_t number)
{
    sw_message value = {0};
    if (number)
        sw_protobuf_put_number(&value, VALUE_INTEGER, number);
    else
        put_text(&value, VALUE_TEXT, text);
    put_part(attribute, ATTRIBUTE_VALUE, &value);
}

/* Adds to a packed list of indices. An attribute without a value is left out. */
static void list_attribute(struct writer *writer, sw_message *list, const char *key,
                           const char *text, uint64_t number)
{
    if (!number && !*text)
        return;
    sw_message attribute = {0};
    put_string(writer, &attribute, ATTRIBUTE_KEY, key);
    put_value(&attribute, text, number);
    sw_protobuf_put_varint(list, intern(writer, ATTRIBUTES, &attribute));
}

static const char *type_of(const struct writer *writer, const struct sw_frame *frame)
{
    if (frame->kind == SW_FRAME_NATIVE)
        return frame->flags & SW_FRAME_KERNEL ? "kernel" : "native";
    return frame->kind == SW_FRAME_PYTHON ? writer->language : "";
}

static uint32_t location_of(struct writer *writer, const struct sw_frame *frame)
{
    const char **texts = writer->export.texts;
    sw_message location = {0}, item = {0}, line = {0};
    if (frame->library) {
        put_string(writer, &item, MAPPING_FILE, texts[frame->library]);
        sw_protobuf_put_number(&location, LOCATION_MAPPING, intern(writer, MAPPINGS, &item));
    }
    put_string(writer, &item, FUNCTION_NAME, texts[frame->name]);
    put_string(writer, &item, FUNCTION_FILE, texts[frame->file]);
    sw_protobuf_put_number(&item, FUNCTION_FIRST_LINE, frame->first_line);
    sw_protobuf_put_number(&line, LINE_FUNCTION, intern(writer, FUNCTIONS, &item));
    sw_protobuf_put_number(&line, LINE_NUMBER, SW_MAX(frame->line, 0));
    put_part(&location, LOCATION_LINES, &line);
    list_attribute(writer, &item, "profile.frame.type", type_of(writer, frame), 0);
    if (item.count)
        put_part(&location, LOCATION_ATTRIBUTES, &item);
    return intern(writer, LOCATIONS, &location);
}

static void put_sample(struct writer *writer, sw_message *encoded, const struct sw_span *span)
{
    const struct sw_profile *profile = writer->export.profile;
    const struct sw_profile_thread *thread = &profile->threads.items[span->thread];
    sw_message sample = {0}, stack = {0}, list = {0};
    for (uint32_t at = span->stack; at; at = profile->stacks.items[at - 1].caller)
        sw_protobuf_put_varint(&list, writer->locations[profile->stacks.items[at - 1].frame]);
    sw_protobuf_put_message(&stack, STACK_LOCATIONS, &list);
    sw_protobuf_put_number(&sample, SAMPLE_STACK, intern(writer, STACKS, &stack));
    list_attribute(writer, &list, SW_PPROF_TID, "", (uint32_t)thread->tid);
    list_attribute(writer, &list, SW_PPROF_THREAD_NAME, writer->export.texts[thread->name], 0);
    list_attribute(writer, &list, SW_PPROF_STATE, sw_export_state_name(span->state), 0);
    sw_protobuf_put_message(&sample, SAMPLE_ATTRIBUTES, &list);
    sw_protobuf_put_varint(&list, span->count);
    put_part(&sample, SAMPLE_VALUES, &list);
    put_part(encoded, PROFILE_SAMPLES, &sample);
}

static void put_type(struct writer *writer, sw_message *encoded, unsigned field, const char *name,
                     const char *unit)
{
    sw_message type = {0};
    put_string(writer, &type, TYPE_NAME, name);
    put_string(writer, &type, TYPE_UNIT, unit);
    put_part(encoded, field, &type);
}

/* A receiver can tell by it that it has a profile already. */
static void put_id(sw_message *encoded)
{
    uint64_t id[2];
    if (getrandom(id, sizeof id, GRND_NONBLOCK) != sizeof id) {
        id[0] = sw_clock_read(CLOCK_REALTIME);
        id[1] = sw_hash_word(sw_now_ns()) ^ getpid();
    }
    sw_protobuf_put_bytes(encoded, PROFILE_ID, id, sizeof id);
}

static sw_message encode_profile(struct writer *writer)
{
    const struct sw_profile *profile = writer->export.profile;
    for (size_t i = 0; i < profile->frames.count; i++)
        writer->locations[i] = location_of(writer, &profile->frames.items[i]);
    sw_message encoded = {0};
    put_type(writer, &encoded, PROFILE_SAMPLE_TYPE, "samples", "count");
    SW_VECTOR_EACH (span, &profile->spans)
        put_sample(writer, &encoded, span);
    sw_protobuf_put_fixed64(&encoded, PROFILE_START_NS, profile->start_unix_ns);
    sw_protobuf_put_number(&encoded, PROFILE_DURATION_NS, profile->counters.elapsed_ns);
    put_type(writer, &encoded, PROFILE_PERIOD_TYPE, sw_mode_name(profile->mode), "nanoseconds");
    sw_protobuf_put_number(&encoded, PROFILE_PERIOD, writer->export.period_ns);
    put_id(&encoded);
    return encoded;
}

static sw_message encode_resource(const sw_attributes *labels)
{
    sw_message resource = {0}, attribute = {0};
    SW_VECTOR_EACH (label, labels) {
        char *end = label->value;
        uint64_t pid = strcmp(label->key, SW_LABEL_PID) == 0 ? strtoull(label->value, &end, 10) : 0;
        put_text(&attribute, ATTRIBUTE_KEY, label->key);
        put_value(&attribute, label->value, *end ? 0 : pid);
        put_part(&resource, RESOURCE_ATTRIBUTES, &attribute);
    }
    return resource;
}

/* "cpython" of "CPython 3.12.1". */
static char *name_language(const char *runtime)
{
    char *name = sw_format_text("%.*s", (int)strcspn(runtime, " "), runtime);
    for (char *letter = name; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)tolower(*letter);
    return name;
}

void sw_otlp_message_add(struct sw_otlp_message *message, const struct sw_part *part)
{
    if (!message->dictionary.count)
        begin_tables(message);
    struct writer writer = {.message = message, .export = sw_export_start(&part->profile, NULL)};
    writer.language = name_language(writer.export.texts[part->profile.processes.items->runtime]);
    writer.locations = sw_alloc(part->profile.frames.count, sizeof *writer.locations);
    sw_message resource = encode_resource(&part->labels), profile = encode_profile(&writer);
    sw_message scope = {0}, scope_profiles = {0}, resource_profiles = {0};
    put_text(&scope, SCOPE_NAME, "stackweave");
    put_text(&scope, SCOPE_VERSION, SW_VERSION);
    put_part(&scope_profiles, SCOPE_PROFILES_SCOPE, &scope);
    put_part(&scope_profiles, SCOPE_PROFILES_PROFILES, &profile);
    put_part(&resource_profiles, RESOURCE_PROFILES_RESOURCE, &resource);
    put_part(&resource_profiles, RESOURCE_PROFILES_SCOPES, &scope_profiles);
    put_part(&message->resources, REQUEST_RESOURCE_PROFILES, &resource_profiles);
    free(writer.language);
    free(writer.locations);
    sw_export_end(&writer.export);
}

sw_message sw_otlp_message_finish(struct sw_otlp_message *message)
{
    sw_message encoded = message->resources;
    put_part(&encoded, REQUEST_DICTIONARY, &message->dictionary);
    sw_strings_free(&message->strings);
    for (size_t i = 0; i < SW_OTLP_TABLE_COUNT; i++)
        sw_map_free(&message->tables[i]);
    *message = (struct sw_otlp_message){0};
    return encoded;
}
