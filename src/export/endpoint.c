#include "export/endpoint.h"

#include "base/text.h"
#include "export/percent.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 10000,
    SHORTEST_SECRET = 4, /* less than that is in any text by chance */
    LONGEST_QUOTE = 300,
};

#define DIGITS "0123456789"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS

static bool consists_of(const char *text, const char *alphabet)
{
    return *text && !text[strspn(text, alphabet)];
}

static bool has_control(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            return true;
    return false;
}

/* A server may repeat only a piece, such as the token without "Bearer", or may decode it. */
static void add_secret(struct sw_endpoint *endpoint, const char *secret, const char *separators)
{
    SW_AUTO_FREE char *copy = sw_copy_text(secret);
    for (char *rest = copy; rest;) {
        char *piece = strsep(&rest, separators);
        if (strlen(piece) < SHORTEST_SECRET)
            continue;
        SW_VECTOR_PUSH(&endpoint->secrets, sw_copy_text(piece));
        sw_percent_decode(piece);
        SW_VECTOR_PUSH(&endpoint->secrets, sw_copy_text(piece));
    }
}

static char **find_header(const struct sw_endpoint *endpoint, const char *name)
{
    size_t length = strlen(name);
    SW_VECTOR_EACH (header, &endpoint->headers)
        if (strncasecmp(*header, name, length) == 0 && (*header)[length] == ':')
            return header;
    return NULL;
}

bool sw_endpoint_set_header(struct sw_endpoint *endpoint, const char *name, const char *value,
                            struct sw_error *error)
{
    static const char *const ours[] = {"Content-Type", "Content-Length", "Content-Encoding",
                                       "Transfer-Encoding"};
    if (!consists_of(name, ALPHANUMERIC "!#$%&'*+-.^_`|~"))
        return sw_fail(error, "has a name that no header may have");
    if (has_control(value))
        return sw_fail(error, "has a line break or another control character");
    for (size_t i = 0; i < SW_COUNT(ours); i++)
        if (strcasecmp(name, ours[i]) == 0)
            return sw_fail(error, "sets %s, which the protocol decides", ours[i]);
    char **old = find_header(endpoint, name);
    char *header = sw_format_text("%s: %s", name, value);
    if (old) {
        free(*old);
        *old = header;
    } else {
        SW_VECTOR_PUSH(&endpoint->headers, header);
    }
    add_secret(endpoint, value, " ");
    return true;
}

static char *base64(const char *text)
{
    static const char digits[] = ALPHANUMERIC "+/";
    size_t size = strlen(text);
    char *encoded = sw_alloc(size / 3 * 4 + 5, 1), *to = encoded;
    for (size_t start = 0; start < size; start += 3) {
        uint32_t group = 0;
        for (size_t i = start; i < start + 3; i++)
            group = group << 8 | (i < size ? (uint8_t)text[i] : 0);
        for (size_t i = 0; i < 4; i++)
            *to++ = (char)(start + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return encoded;
}

void sw_endpoint_set_password(struct sw_endpoint *endpoint, const char *user, const char *password)
{
    SW_AUTO_FREE char *pair = sw_format_text("%s:%s", user, password);
    SW_AUTO_FREE char *encoded = base64(pair);
    SW_AUTO_FREE char *value = sw_format_text("Basic %s", encoded);
    sw_endpoint_set_header(endpoint, "Authorization", value, NULL);
    add_secret(endpoint, user, "");
    add_secret(endpoint, password, "");
}

static void take_credentials(struct sw_endpoint *endpoint, char *credentials)
{
    char *user = strsep(&credentials, ":");
    sw_percent_decode(user);
    if (credentials)
        sw_percent_decode(credentials);
    sw_endpoint_set_password(endpoint, user, credentials ? credentials : "");
}

static bool is_host_and_port(const char *text)
{
    size_t length = strspn(text, ALPHANUMERIC "-._");
    if (*text == '[') {
        length = 1 + strspn(text + 1, DIGITS "abcdefABCDEF:.");
        length = length > 1 && text[length] == ']' ? length + 1 : 0;
    }
    if (!length || !text[length])
        return length;
    const char *port = text + length + 1;
    long number = strtol(port, NULL, 10);
    return text[length] == ':' && consists_of(port, DIGITS) && number > 0 && number <= UINT16_MAX;
}

/* It is strict, so that libcurl cannot read the URL otherwise, nor a password pass for a host. */
bool sw_endpoint_set_url(struct sw_endpoint *endpoint, const char *given, const char *source,
                         struct sw_error *error)
{
    SW_AUTO_FREE char *url = sw_variable_trim(given);
    bool is_secure = strncasecmp(url, "https://", 8) == 0;
    if (!is_secure && strncasecmp(url, "http://", 7) != 0)
        return sw_fail_with(error, EINVAL, "%s takes a URL that begins with http:// or https://",
                            source);
    SW_AUTO_FREE char *authority = sw_copy_text(url + (is_secure ? 8 : 7));
    char *rest = authority + strcspn(authority, "/?");
    if (has_control(url) || strpbrk(url, " #\\") || strchr(rest, '@'))
        return sw_fail_with(error, EINVAL,
                            "the URL of %s has a character that must be percent-encoded: a space, "
                            "'#', '\\', or '/', '?' or '@' in a password or a path",
                            source);
    int path_length = (int)strcspn(rest, "?");
    endpoint->path = sw_format_text("%.*s", path_length, rest);
    endpoint->query = sw_copy_text(rest[path_length] ? rest + path_length + 1 : "");
    add_secret(endpoint, endpoint->path, "/");
    add_secret(endpoint, endpoint->query, "&=");
    *rest = 0;
    char *host = strrchr(authority, '@');
    if (host) {
        *host++ = 0;
        take_credentials(endpoint, authority);
    } else {
        host = authority;
    }
    if (!is_host_and_port(host))
        return sw_fail_with(error, EINVAL, "the URL of %s has no valid host and port", source);
    endpoint->origin = sw_format_text("%s://%s", is_secure ? "https" : "http", host);
    return true;
}

void sw_endpoint_extend_path(struct sw_endpoint *endpoint, const char *ending)
{
    SW_AUTO_FREE char *base = endpoint->path;
    size_t length = strlen(base), added = strlen(ending);
    while (length && base[length - 1] == '/')
        base[--length] = 0;
    bool has_it = length >= added && strcmp(base + length - added, ending) == 0;
    endpoint->path = sw_format_text("%s%s", base, has_it ? "" : ending);
}

static bool take_header(void *endpoint, const char *name, const char *value, struct sw_error *error)
{
    return sw_endpoint_set_header(endpoint, name, value, error);
}

static bool find_file(const char *const *prefixes, const char *ending, char **path,
                      struct sw_error *error)
{
    struct sw_setting setting = sw_setting_find(prefixes, ending);
    *path = setting.value;
    return !*path || access(*path, R_OK) == 0 ||
           sw_fail_with(error, EINVAL, "cannot read the file that %s names: %s", setting.name,
                        strerror(errno));
}

bool sw_endpoint_read_variables(struct sw_endpoint *endpoint, const char *const *prefixes,
                                struct sw_error *error)
{
    SW_AUTO_SETTING timeout = sw_setting_find(prefixes, "TIMEOUT");
    if (timeout.value && (!consists_of(timeout.value, DIGITS) || strlen(timeout.value) > 9))
        return sw_fail_with(error, EINVAL, "%s takes a whole number of milliseconds", timeout.name);
    endpoint->timeout_ms = timeout.value ? strtol(timeout.value, NULL, 10) : DEFAULT_TIMEOUT_MS;
    SW_AUTO_SETTING headers = {0};
    return sw_setting_find_secret(prefixes, "HEADERS", &headers, error) &&
           sw_setting_each_pair(&headers, take_header, endpoint, error) &&
           find_file(prefixes, "CERTIFICATE", &endpoint->authority_file, error) &&
           find_file(prefixes, "CLIENT_CERTIFICATE", &endpoint->certificate_file, error) &&
           find_file(prefixes, "CLIENT_KEY", &endpoint->key_file, error);
}

uint32_t sw_endpoint_fingerprint(const struct sw_endpoint *endpoint)
{
    char **tenant = find_header(endpoint, "X-Scope-OrgID");
    SW_AUTO_FREE char *text = sw_format_text("%s%s %s", endpoint->origin, endpoint->path,
                                             tenant ? strchr(*tenant, ':') : "");
    return crc32(0, (const Bytef *)text, strlen(text));
}

/* Secrets may overlap, so all are found before any is struck out. */
static bool *find_secrets(const struct sw_endpoint *endpoint, const char *text)
{
    bool *is_secret = sw_alloc(strlen(text) + 1, sizeof *is_secret);
    SW_VECTOR_EACH (secret, &endpoint->secrets)
        for (const char *at = text; (at = strstr(at, *secret)); at++)
            memset(is_secret + (at - text), true, strlen(*secret));
    return is_secret;
}

char *sw_endpoint_quote(const struct sw_endpoint *endpoint, struct sw_bytes text)
{
    SW_AUTO_FREE char *whole =
        sw_format_text("%.*s", (int)text.size, text.size ? (const char *)text.data : "");
    SW_AUTO_FREE bool *is_secret = find_secrets(endpoint, whole);
    char quote[LONGEST_QUOTE + 4] = "";
    size_t length = 0;
    for (size_t i = 0; whole[i] && length < LONGEST_QUOTE; i++) {
        if (!is_secret[i])
            quote[length++] = (char)(isspace((unsigned char)whole[i]) ? ' ' : whole[i]);
        else if (!is_secret[i + 1])
            length = stpcpy(quote + length, "***") - quote;
    }
    while (length && quote[length - 1] == ' ')
        quote[--length] = 0;
    return sw_text_printable(quote);
}

static void free_texts(sw_texts *texts)
{
    SW_VECTOR_EACH (text, texts)
        free(*text);
    SW_VECTOR_FREE(texts);
}

void sw_endpoint_free(struct sw_endpoint *endpoint)
{
    free(endpoint->origin);
    free(endpoint->path);
    free(endpoint->query);
    free_texts(&endpoint->headers);
    free_texts(&endpoint->secrets);
    free(endpoint->authority_file);
    free(endpoint->certificate_file);
    free(endpoint->key_file);
    *endpoint = (struct sw_endpoint){0};
}
