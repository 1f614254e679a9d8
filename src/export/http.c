#include "export/http.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGEST_ANSWER = 64 << 10,
    LONGEST_RETRY_AFTER_SECONDS = 3600,
};

struct transfer {
    struct sw_http *http;
    struct sw_cursor unsent;
    struct sw_answer answer;
};

bool sw_http_open(struct sw_http *http, struct sw_error *error)
{
    if (!sw_curl_load(&http->curl, error))
        return false;
    http->handle = http->curl.easy_init();
    return http->handle || sw_fail(error, "the libcurl that is installed does not start");
}

static size_t give_body(char *room, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct sw_bytes part =
        sw_cursor_take(&transfer->unsent, SW_MIN(size * count, sw_cursor_left(&transfer->unsent)));
    if (part.size)
        memcpy(room, part.data, part.size);
    transfer->answer.was_sent = !sw_cursor_left(&transfer->unsent);
    return part.size;
}

/* When a connection that was kept open dies, libcurl would send the request again, uncounted. */
static int refuse_rewind(void *context, int64_t offset, int origin)
{
    (void)context, (void)offset, (void)origin;
    return SW_CURL_SEEKFUNC_FAIL;
}

static size_t take_body(const char *bytes, size_t size, size_t count, void *context)
{
    struct sw_answer *answer = &((struct transfer *)context)->answer;
    size_t taken = SW_MIN(size * count, LARGEST_ANSWER - answer->body.count);
    for (size_t i = 0; i < taken; i++)
        SW_VECTOR_PUSH(&answer->body, (uint8_t)bytes[i]);
    return taken;
}

static size_t take_header(const char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "Retry-After:";
    struct transfer *transfer = context;
    char text[96];
    snprintf(text, sizeof text, "%.*s", (int)(size * count), line);
    if (strncasecmp(text, name, strlen(name)) != 0)
        return size * count;
    const char *value = text + strlen(name) + strspn(text + strlen(name), " \t");
    int64_t seconds = isdigit((unsigned char)*value)
                          ? strtoll(value, NULL, 10)
                          : (int64_t)transfer->http->curl.getdate(value, NULL) - time(NULL);
    transfer->answer.retry_after_ns =
        SW_MIN(SW_MAX(seconds, 0), LONGEST_RETRY_AFTER_SECONDS) * SW_SECOND;
    return size * count;
}

static int is_overdue(void *context, int64_t to_get, int64_t got, int64_t to_send, int64_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    uint64_t deadline_ns = ((struct transfer *)context)->http->deadline_ns;
    return deadline_ns && sw_now_ns() > deadline_ns;
}

#define SET(option, value) http->curl.easy_setopt(http->handle, SW_CURLOPT_##option, value)

static void set_callbacks(struct sw_http *http, struct transfer *transfer)
{
    SET(READFUNCTION, give_body);
    SET(READDATA, transfer);
    SET(SEEKFUNCTION, refuse_rewind);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, transfer);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, transfer);
    SET(XFERINFOFUNCTION, is_overdue);
    SET(XFERINFODATA, transfer);
    SET(NOPROGRESS, 0L);
    SET(NOSIGNAL, 1L);
}

static void set_endpoint(struct sw_http *http, const struct sw_endpoint *endpoint,
                         const char *query)
{
    SW_AUTO_FREE char *url = sw_format_text("%s%s%s%s%s%s", endpoint->origin, endpoint->path,
                                            *endpoint->query || *query ? "?" : "", endpoint->query,
                                            *endpoint->query && *query ? "&" : "", query);
    SET(URL, url);
    SET(TIMEOUT_MS, endpoint->timeout_ms);
    SET(USERAGENT, "stackweave/" SW_VERSION);
    SET(SSLCERT, endpoint->certificate_file);
    SET(SSLKEY, endpoint->key_file);
    SET(KEYPASSWD, ""); /* or a locked key would be asked about on the terminal */
    if (endpoint->authority_file) {
        SET(CAINFO, endpoint->authority_file);
        SET(CAPATH, (char *)NULL);
    } else if (sw_variable_get("SSL_CERT_FILE")) {
        SET(CAINFO, sw_variable_get("SSL_CERT_FILE"));
    }
}

static void *list_headers(const struct sw_curl *curl, const struct sw_endpoint *endpoint,
                          const char *const *headers)
{
    void *list = curl->slist_append(NULL, "Expect:");
    for (; *headers; headers++)
        list = curl->slist_append(list, *headers);
    SW_VECTOR_EACH (header, &endpoint->headers)
        list = curl->slist_append(list, *header);
    return list;
}

/* Beyond TLS, libcurl's own account may quote a proxy's URL with its password. */
static const char *explain(const struct sw_curl *curl, int code, const char *account)
{
    if (code == SW_CURLE_SEND_FAIL_REWIND)
        return "The connection was closed without an answer";
    bool is_of_tls = code == SW_CURLE_SSL_CONNECT_ERROR || code == SW_CURLE_SSL_CERTPROBLEM ||
                     code == SW_CURLE_PEER_FAILED_VERIFICATION ||
                     code == SW_CURLE_SSL_CACERT_BADFILE;
    return is_of_tls && *account ? account : curl->easy_strerror(code);
}

struct sw_answer sw_http_post(struct sw_http *http, const struct sw_endpoint *endpoint,
                              const char *const *headers, const struct sw_request *request)
{
    struct transfer transfer = {.http = http, .unsent.bytes = request->body};
    char account[SW_CURL_ERROR_SIZE] = "";
    void *list = list_headers(&http->curl, endpoint, headers);
    set_callbacks(http, &transfer);
    set_endpoint(http, endpoint, request->query);
    SET(POST, 1L);
    SET(POSTFIELDSIZE, (long)request->body.size);
    SET(HTTPHEADER, list);
    SET(ERRORBUFFER, account);
    int code = http->curl.easy_perform(http->handle);
    long status = 0;
    http->curl.easy_getinfo(http->handle, SW_CURLINFO_RESPONSE_CODE, &status);
    transfer.answer.status = status >= 200 ? (int)status : 0;
    snprintf(transfer.answer.failure, sizeof transfer.answer.failure, "%s",
             explain(&http->curl, code, account));
    http->curl.easy_reset(http->handle); /* it keeps the connection */
    http->curl.slist_free_all(list);
    return transfer.answer;
}

void sw_http_close(struct sw_http *http)
{
    if (http->handle)
        http->curl.easy_cleanup(http->handle);
    http->handle = NULL;
}
