/* OpenTelemetry profiles over HTTP, as binary protobuf. */
#include "export/back_end.h"
#include "export/otlp_message.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>

#define PATH "/v1development/profiles"
#define OWN_ENDPOINT "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT"
#define SHARED_ENDPOINT "OTEL_EXPORTER_OTLP_ENDPOINT"

enum {
    /* A request ends with the process that takes it past this: gRPC, by which a Collector often
     * passes it on, takes 4 MiB. */
    FULL_REQUEST = 2 << 20,
    GZIP_LEVEL = 6,

    RESPONSE_PARTIAL_SUCCESS = 1,
    PARTIAL_SUCCESS_REJECTED = 1,
    PARTIAL_SUCCESS_MESSAGE = 2,
    STATUS_MESSAGE = 2,
};

static const char *const prefixes[] = {"OTEL_EXPORTER_OTLP_PROFILES_", "OTEL_EXPORTER_OTLP_", NULL};

static bool variable_is(const char *name, const char *value)
{
    SW_AUTO_SETTING setting = sw_setting_find((const char *[]){"", NULL}, name);
    return setting.value && strcasecmp(setting.value, value) == 0;
}

static bool is_wanted(const struct sw_exporter_options *options)
{
    if (options->otlp_url)
        return true;
    if (variable_is("OTEL_SDK_DISABLED", "true") || variable_is("OTEL_PROFILES_EXPORTER", "none"))
        return false;
    return sw_variable_get(OWN_ENDPOINT) ||
           (sw_variable_get(SHARED_ENDPOINT) && !options->pyroscope_url &&
            !options->has_other_destination);
}

static bool find_url(const char *flag, struct sw_endpoint *endpoint, struct sw_error *error)
{
    SW_AUTO_SETTING protocol = sw_setting_find(prefixes, "PROTOCOL");
    SW_AUTO_SETTING variable = sw_setting_find(prefixes, "ENDPOINT");
    if (!flag && protocol.value && strncasecmp(protocol.value, "http/", 5) != 0)
        return sw_fail_with(error, EINVAL,
                            "%s asks for another protocol than http/protobuf, which is the only "
                            "one; give --otlp the URL for HTTP, usually on port 4318",
                            protocol.name);
    if (!sw_endpoint_set_url(endpoint, flag ? flag : variable.value,
                             flag ? "--otlp" : variable.name, error))
        return false;
    if (flag || !sw_variable_get(OWN_ENDPOINT))
        sw_endpoint_extend_path(endpoint, PATH);
    return true;
}

static bool find_endpoint(const struct sw_exporter_options *options, struct sw_endpoint *endpoint,
                          struct sw_error *error)
{
    SW_AUTO_SETTING compression = sw_setting_find(prefixes, "COMPRESSION");
    if (compression.value && strcasecmp(compression.value, "gzip") != 0 &&
        strcasecmp(compression.value, "none") != 0)
        return sw_fail_with(error, EINVAL, "%s takes gzip or none", compression.name);
    return find_url(options->otlp_url, endpoint, error) &&
           sw_endpoint_read_variables(endpoint, prefixes, error);
}

/* Leaves it as it is if the memory for that is lacking. */
static void compress_message(sw_message *message)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return;
    size_t room = libdeflate_gzip_compress_bound(compressor, message->count);
    uint8_t *packed = sw_alloc(room, 1);
    size_t size =
        libdeflate_gzip_compress(compressor, message->items, message->count, packed, room);
    libdeflate_free_compressor(compressor);
    free(message->items);
    *message = (sw_message){packed, size, room};
}

struct batch {
    struct sw_otlp_message message;
    const struct sw_outbox *outbox;
};

static void send_batch(struct batch *batch)
{
    if (!batch->message.resources.count)
        return;
    sw_message body = sw_otlp_message_finish(&batch->message);
    SW_AUTO_SETTING compression = sw_setting_find(prefixes, "COMPRESSION");
    if (!compression.value || strcasecmp(compression.value, "none") != 0)
        compress_message(&body);
    batch->outbox->put(batch->outbox->context, &(struct sw_request){"", {body.items, body.count}});
    SW_VECTOR_FREE(&body);
}

static void add_part(void *context, const struct sw_part *part)
{
    struct batch *batch = context;
    sw_otlp_message_add(&batch->message, part);
    if (batch->message.resources.count + batch->message.dictionary.count >= FULL_REQUEST)
        send_batch(batch);
}

static void encode(const struct sw_period *period, const sw_attributes *from_variables,
                   const struct sw_outbox *outbox)
{
    struct batch batch = {.outbox = outbox};
    sw_period_each_part(period, from_variables, add_part, &batch);
    send_batch(&batch);
}

/* It may have been spooled under other settings. No request begins as gzip does. */
static const char *const *headers(struct sw_bytes body)
{
    static const char *const all[] = {"Content-Encoding: gzip",
                                      "Content-Type: application/x-protobuf", NULL};
    return body.size && body.data[0] == 0x1f ? all : all + 1;
}

/* Returns false if the bytes are no message. A field that is absent is left as it was. */
static bool find_field(struct sw_bytes message, unsigned number, struct sw_field *found)
{
    struct sw_cursor cursor = {.bytes = message};
    for (struct sw_field field; sw_protobuf_next(&cursor, &field);)
        if (field.number == number)
            *found = field;
    return !cursor.failed;
}

static struct sw_reply read_reply(bool is_success, struct sw_bytes body)
{
    struct sw_field partial = {0}, rejected = {0}, message = {0};
    if (!is_success) /* a proxy answers in plain text */
        return (struct sw_reply){.message =
                                     find_field(body, STATUS_MESSAGE, &message) && message.has_bytes
                                         ? message.bytes
                                         : body};
    if (!find_field(body, RESPONSE_PARTIAL_SUCCESS, &partial) ||
        !find_field(partial.bytes, PARTIAL_SUCCESS_REJECTED, &rejected) ||
        !find_field(partial.bytes, PARTIAL_SUCCESS_MESSAGE, &message))
        return (struct sw_reply){0};
    return (struct sw_reply){rejected.value <= UINT32_MAX ? rejected.value : 0, message.bytes};
}

const struct sw_back_end sw_otlp_back_end = {
    "otlp", is_wanted, find_endpoint, encode, headers, .read_reply = read_reply,
};
