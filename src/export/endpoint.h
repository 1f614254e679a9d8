/* Where requests go and with which credentials. Only `origin` may ever be shown. */
#pragma once

#include "base/cursor.h"
#include "export/variables.h"

typedef SW_VECTOR(char *) sw_texts;

/* A zeroed endpoint is ready to be set. */
struct sw_endpoint {
    char *origin;     /* "https://example.com:4318" */
    char *path;       /* empty, or from its first slash */
    char *query;      /* without the question mark */
    sw_texts headers; /* "Name: value", each name once */
    sw_texts secrets; /* what must not be repeated from an answer */
    char *authority_file, *certificate_file, *key_file; /* or NULL */
    long timeout_ms;                                    /* 0 for none */
};

/* A user and password in it become a header. `source` is the flag or variable, for messages. */
bool sw_endpoint_set_url(struct sw_endpoint *endpoint, const char *given, const char *source,
                         struct sw_error *error);

/* Unless the path ends with it already. */
void sw_endpoint_extend_path(struct sw_endpoint *endpoint, const char *ending);

/* Reads the variables that end in HEADERS, TIMEOUT, CERTIFICATE, CLIENT_CERTIFICATE and
 * CLIENT_KEY. */
bool sw_endpoint_read_variables(struct sw_endpoint *endpoint, const char *const *prefixes,
                                struct sw_error *error);

/* Replaces a header of that name. An error is a clause that lacks its subject: "has a ...". */
bool sw_endpoint_set_header(struct sw_endpoint *endpoint, const char *name, const char *value,
                            struct sw_error *error);
void sw_endpoint_set_password(struct sw_endpoint *endpoint, const char *user, const char *password);

/* Tells destinations apart, by URL and tenant. A new password leaves it the same. */
uint32_t sw_endpoint_fingerprint(const struct sw_endpoint *endpoint);

/* The start of what a server said, printable and with our secrets struck out. To be freed. */
char *sw_endpoint_quote(const struct sw_endpoint *endpoint, struct sw_bytes text);

void sw_endpoint_free(struct sw_endpoint *endpoint);
