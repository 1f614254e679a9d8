/* A queue of requests, a file each, under a limit of size: the oldest make way. One that the disk
 * has no room for waits in memory, under a limit of its own. It is for one thread at a time. */
#pragma once

#include "export/request.h"
#include "export/spool_folder.h"

#include <sys/queue.h>

struct sw_spooled {
    TAILQ_ENTRY(sw_spooled) link;
    uint64_t number; /* names the file */
    size_t size;
    uint8_t *bytes; /* while it is taken, or has no file */
    bool has_file;
    bool may_have_arrived; /* kept in the file's name */
    uint32_t setbacks;     /* the caller's: it waits behind those that have fewer */
};

struct sw_spool {
    struct sw_spool_folder folder;
    TAILQ_HEAD(, sw_spooled) queue;
    struct sw_spooled *taken;
    uint64_t limit_bytes, disk_bytes, memory_bytes, last_number;
    uint64_t waiting, overflowed, damaged, unsaved;
    int disk_failure; /* why the last request was not written, as an errno value, or 0 */
};

/* Takes up what the folder holds. The spool must not move afterwards. */
bool sw_spool_open(struct sw_spool *spool, const char *parent, const char *name,
                   uint64_t limit_bytes, struct sw_error *error);

void sw_spool_add(struct sw_spool *spool, const struct sw_request *request);

/* The next request, or NULL. It stays valid, and is not dropped, until one of the two below. */
struct sw_spooled *sw_spool_take(struct sw_spool *spool, struct sw_request *request);
void sw_spool_put_back(struct sw_spool *spool);
void sw_spool_remove_taken(struct sw_spool *spool);

void sw_spool_mark(struct sw_spool *spool, struct sw_spooled *entry, bool may_have_arrived);

/* Saves what is in memory, if it now can. The counts stay. */
void sw_spool_close(struct sw_spool *spool);
