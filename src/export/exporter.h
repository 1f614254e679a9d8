/* Sends the agent's profiles to back ends, each through a spool on disk and a thread of its own. */
#pragma once

#include "export/attributes.h"
#include "profile/filter.h"

enum {
    SW_DEFAULT_SPOOL_BYTES = 256 << 20
};

struct sw_exporter_options {
    const char *otlp_url, *pyroscope_url; /* NULL if the command line does not give them */
    /* The command line names a destination of another kind. OTEL_EXPORTER_OTLP_ENDPOINT, which may
     * be set for other programs, counts only if it names none at all. */
    bool has_other_destination;
    const char *spool;    /* a folder, or NULL for $STATE_DIRECTORY or the user's state folder */
    uint64_t spool_bytes; /* for each back end, or 0 for the default */
    /* Told when a back end begins to fail, recovers, or something is dropped. It is called on any
     * thread, and a message holds no secret. */
    void (*tell)(void *context, const char *message);
    void *context;
};

/* What is sent of one period. Later labels win: `host`, the exporter's own for a process (its id,
 * runtime and a service name, but never its arguments), the profile's, OTEL_* variables, `labels`.
 */
struct sw_period {
    const struct sw_profile *profile; /* `start_unix_ns` and `counters.elapsed_ns` say when */
    struct sw_filter filter;
    sw_attributes host;   /* "host.name" */
    sw_attributes labels; /* the user's */
};

/* Of requests, since the start. Each is one period for OTLP, and one process's for Pyroscope. */
struct sw_delivery {
    const char *back_end; /* "otlp" or "pyroscope" */
    uint64_t delivered, delivered_bytes;
    uint64_t waiting;    /* in the spool now */
    uint64_t retries;    /* attempts that failed and were to be repeated */
    uint64_t duplicates; /* sent again after an attempt whose answer is unknown */
    uint64_t overflowed; /* dropped as the oldest in a full spool */
    uint64_t refused;    /* dropped on an answer that forbids another try */
    uint64_t damaged;    /* dropped because their file did not read back */
    uint64_t unsaved;    /* could not be made, or had no room on the disk at the end */
    uint64_t rejected;   /* profiles that the back end left out of requests that it took */
};

/* Whether the options or the environment name any back end. */
bool sw_exporter_is_wanted(const struct sw_exporter_options *options);

/* Waits for no connection. Fails with the code EINVAL for a wrong URL or variable. The options'
 * texts must outlast the exporter. */
struct sw_exporter *sw_exporter_start(const struct sw_exporter_options *options,
                                      struct sw_error *error);

/* Encodes the period and puts it in the spools. It keeps nothing of the period and never waits for
 * the network, but does for the disk: so it is not for the sampling thread. */
void sw_exporter_submit(struct sw_exporter *exporter, const struct sw_period *period);

/* Gives back ends that are up so long to take what waits, and ends the threads. The rest stays in
 * the spools for the next start. */
void sw_exporter_stop(struct sw_exporter *exporter, uint64_t patience_ns);

/* For each back end in turn, until it returns false. Any thread may ask, also after the stop. */
bool sw_exporter_delivery(struct sw_exporter *exporter, size_t index, struct sw_delivery *delivery);

/* "otlp: 12 delivered (80,211 bytes), 0 waiting, 0 dropped, 1 possible duplicate", to be freed. */
char *sw_delivery_describe(const struct sw_delivery *delivery);

/* After the stop. */
void sw_exporter_free(struct sw_exporter *exporter);
