/* Pyroscope's POST /ingest: a pprof file for each process, with its labels in the query. */
#include "base/clock.h"
#include "export/back_end.h"
#include "export/parts.h"
#include "export/percent.h"
#include "format/pprof.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const prefixes[] = {"PYROSCOPE_", NULL};

static bool is_wanted(const struct sw_exporter_options *options)
{
    return options->pyroscope_url;
}

static bool set_header(struct sw_endpoint *endpoint, const char *variable, const char *header,
                       const char *scheme, struct sw_error *error)
{
    SW_AUTO_SETTING setting = {0};
    if (!sw_setting_find_secret(prefixes, variable, &setting, error))
        return false;
    if (!setting.value)
        return true;
    SW_AUTO_FREE char *value = sw_format_text("%s%s", scheme, setting.value);
    struct sw_error cause;
    return sw_endpoint_set_header(endpoint, header, value, &cause) ||
           sw_fail_with(error, EINVAL, "%s %s", setting.name, cause.message);
}

static bool set_password(struct sw_endpoint *endpoint, struct sw_error *error)
{
    SW_AUTO_SETTING user = {0};
    SW_AUTO_SETTING password = {0};
    if (!sw_setting_find_secret(prefixes, "BASIC_AUTH_USER", &user, error) ||
        !sw_setting_find_secret(prefixes, "BASIC_AUTH_PASSWORD", &password, error))
        return false;
    if (!user.value != !password.value)
        return sw_fail_with(error, EINVAL, "%s is set, but %s is not",
                            user.value ? user.name : password.name,
                            user.value ? password.name : user.name);
    if (user.value)
        sw_endpoint_set_password(endpoint, user.value, password.value);
    return true;
}

static bool find_endpoint(const struct sw_exporter_options *options, struct sw_endpoint *endpoint,
                          struct sw_error *error)
{
    if (!sw_endpoint_set_url(endpoint, options->pyroscope_url, "--pyroscope", error))
        return false;
    sw_endpoint_extend_path(endpoint, "/ingest");
    return set_header(endpoint, "TENANT_ID", "X-Scope-OrgID", "", error) &&
           set_header(endpoint, "AUTH_TOKEN", "Authorization", "Bearer ", error) &&
           set_password(endpoint, error) && sw_endpoint_read_variables(endpoint, prefixes, error);
}

/* A copy with an underscore for each byte that is no letter or digit, nor among `allowed`. */
static char *plain_name(const char *text, const char *allowed)
{
    char *name = sw_copy_text(text);
    for (unsigned char *byte = (unsigned char *)name; *byte; byte++)
        if (*byte >= 0x80 || !(isalnum(*byte) || strchr(allowed, *byte)))
            *byte = '_';
    return name;
}

/* Keys are as Prometheus has them, which keeps those with two leading underscores for itself. The
 * syntax has no escape for the characters that end a value. */
static void set_plain_label(sw_attributes *labels, const struct sw_attribute *label)
{
    SW_AUTO_FREE char *name = plain_name(label->key, "");
    bool is_barred = isdigit((unsigned char)*name) || strncmp(name, "__", 2) == 0;
    SW_AUTO_FREE char *key = sw_format_text("%s%s", is_barred ? "key_" : "", name);
    SW_AUTO_FREE char *value = sw_copy_text(label->value);
    for (char *end = value; (end = strpbrk(end, ",{}"));)
        *end = '_';
    if (value[strspn(value, " ")])
        sw_attributes_set(labels, key, value);
}

/* "service{key=value,key=value}" */
static char *name_series(const sw_attributes *all)
{
    sw_attributes labels = {0};
    sw_attributes_set(&labels, "service_name", "unknown_service");
    SW_VECTOR_EACH (label, all)
        set_plain_label(&labels, label);
    size_t size = sizeof "{}";
    SW_VECTOR_EACH (label, &labels)
        size += strlen(label->key) + strlen(label->value) + 2;
    SW_AUTO_FREE char *service = plain_name(labels.items->value, "-./");
    char *series = sw_alloc(size, 1), *end = stpcpy(stpcpy(series, service), "{");
    for (size_t i = 1; i < labels.count; i++) {
        end = stpcpy(stpcpy(end, i > 1 ? "," : ""), labels.items[i].key);
        end = stpcpy(stpcpy(end, "="), labels.items[i].value);
    }
    *end = '}';
    sw_attributes_free(&labels);
    return series;
}

static char *make_query(const struct sw_part *part)
{
    const struct sw_profile *profile = &part->profile;
    SW_AUTO_FREE char *series = name_series(&part->labels);
    SW_AUTO_FREE char *name = sw_percent_encode(series);
    uint64_t end_ns = profile->start_unix_ns + profile->counters.elapsed_ns;
    return sw_format_text("name=%s&from=%" PRIu64 "&until=%" PRIu64
                          "&format=pprof&sampleRate=%" PRIu32 "&spyName=stackweave",
                          name, profile->start_unix_ns / SW_SECOND,
                          (end_ns + SW_SECOND - 1) / SW_SECOND, profile->rate_hz);
}

/* Returns NULL, with errno set, on failure. Labels on samples are left out, since the server would
 * make a series of each thread. */
static uint8_t *make_pprof(const struct sw_profile *profile, size_t *size)
{
    SW_AUTO_FD int fd = memfd_create("pprof", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct sw_output output = {.fd = fd};
    sw_pprof_write_unlabelled(profile, &(struct sw_filter){.mode = profile->mode}, &output);
    if (!sw_output_flush(&output))
        return NULL;
    *size = lseek(fd, 0, SEEK_CUR);
    uint8_t *bytes = sw_alloc(*size, 1);
    if (pread(fd, bytes, *size, 0) == (ssize_t)*size)
        return bytes;
    free(bytes);
    return NULL;
}

static void send_part(void *context, const struct sw_part *part)
{
    const struct sw_outbox *outbox = context;
    SW_AUTO_FREE char *query = make_query(part);
    size_t size = 0;
    SW_AUTO_FREE uint8_t *body = make_pprof(&part->profile, &size);
    if (body)
        outbox->put(outbox->context, &(struct sw_request){query, {body, size}});
    else
        outbox->fail(outbox->context);
}

static void encode(const struct sw_period *period, const sw_attributes *from_variables,
                   const struct sw_outbox *outbox)
{
    sw_period_each_part(period, from_variables, send_part, (void *)outbox);
}

/* The gzip is the pprof file's own, and no encoding of the request. */
static const char *const *headers(struct sw_bytes body)
{
    static const char *const all[] = {"Content-Type: application/octet-stream", NULL};
    (void)body;
    return all;
}

static bool mentions(struct sw_bytes body, const char *text)
{
    return body.size && memmem(body.data, body.size, text, strlen(text));
}

/* It answers 408 if the body did not reach it, and 422 to whatever goes wrong after that: only the
 * text tells a rate limit or a storage that is down from a profile that it will never take. */
static int interpret(int status, struct sw_bytes body)
{
    if (status == 408)
        return 503;
    if (status != 422 || !mentions(body, "pushing ") || mentions(body, "invalid_argument"))
        return status;
    if (mentions(body, "unauthenticated") || mentions(body, "permission_denied"))
        return 401;
    return mentions(body, "resource_exhausted") ? 429 : 500;
}

const struct sw_back_end sw_pyroscope_back_end = {
    "pyroscope", is_wanted, find_endpoint, encode, headers, .interpret = interpret,
};
