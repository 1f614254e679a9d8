/* A protocol by which profiles are sent. Each has a file of its own and a row in exporter.c. */
#pragma once

#include "export/endpoint.h"
#include "export/exporter.h"
#include "export/request.h"

/* Where a period's requests go as they are made. Each lasts only for the call. */
struct sw_outbox {
    void (*put)(void *context, const struct sw_request *request);
    void (*fail)(void *context); /* one could not be made, for the reason in errno */
    void *context;
};

/* What the body of an answer says. */
struct sw_reply {
    uint64_t rejected; /* profiles, of a request that was taken */
    struct sw_bytes message;
};

struct sw_back_end {
    const char *name;
    bool (*is_wanted)(const struct sw_exporter_options *options);
    /* It is called again before each attempt, since a file may hold a new secret by then. */
    bool (*find_endpoint)(const struct sw_exporter_options *options, struct sw_endpoint *endpoint,
                          struct sw_error *error);
    void (*encode)(const struct sw_period *period, const sw_attributes *from_variables,
                   const struct sw_outbox *outbox);
    /* Those that describe the body, up to a NULL. */
    const char *const *(*headers)(struct sw_bytes body);
    /* Optional: without it, the body of a failure is its message. */
    struct sw_reply (*read_reply)(bool is_success, struct sw_bytes body);
    /* Optional: the status that an answer stands for, where the server has ways of its own. */
    int (*interpret)(int status, struct sw_bytes body);
};

extern const struct sw_back_end sw_otlp_back_end, sw_pyroscope_back_end;
