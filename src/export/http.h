/* Posts requests, one at a time. It verifies TLS, follows no redirect, and never sends a request
 * twice by itself. */
#pragma once

#include "export/curl.h"
#include "export/endpoint.h"
#include "export/request.h"

struct sw_http {
    struct sw_curl curl;
    void *handle;
    /* A request is given up within a second after this time of sw_now_ns, unless it is 0. */
    _Atomic uint64_t deadline_ns;
};

struct sw_answer {
    int status;    /* 0 if none came */
    bool was_sent; /* all of the request may have reached the server */
    uint64_t retry_after_ns;
    SW_VECTOR(uint8_t) body;          /* its first 64 KiB */
    char failure[SW_CURL_ERROR_SIZE]; /* why none came */
};

bool sw_http_open(struct sw_http *http, struct sw_error *error);

/* `headers` end with NULL. The caller frees the answer's body. */
struct sw_answer sw_http_post(struct sw_http *http, const struct sw_endpoint *endpoint,
                              const char *const *headers, const struct sw_request *request);

void sw_http_close(struct sw_http *http);
