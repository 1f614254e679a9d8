/* Knows the standard library's waits by their frames: an Event, a Queue, a join and so on are all
 * Python code over a plain lock, which would tell the reader nothing. */
#pragma once

#include "vm/cpython/lock_objects.h"

struct sw_library_wait {
    enum sw_wait_kind kind; /* none if the lock is all there is to it */
    uint64_t object;        /* the Event, the Thread and so on; or zero */
    size_t depth;           /* the frames before this one are the library's */
    uint64_t owner_id;
    uint64_t module; /* the name, for an import lock */
    pid_t child;
    bool has_timeout;
};

/* `lock` is what the newest frame sleeps on, if that is known. */
struct sw_library_wait sw_library_wait_of(struct sw_cpython_heap *heap,
                                          const struct sw_vm_waiter *waiter,
                                          struct sw_lock_object lock);
