/* Leads from the futex that a thread sleeps on to the interpreter's lock behind it.
 *
 * An older lock points to a semaphore, which is the futex. From 3.13 on, most are a byte, and a
 * thread parks on a semaphore of its own, next to which it notes that byte's address. */
#pragma once

#include "base/map.h"
#include "vm/cpython/scope.h"
#include "vm/locks.h"

struct sw_lock_object {
    enum sw_wait_kind kind; /* none if there is no such object */
    uint64_t object;
    uint64_t owner_id; /* of an RLock; zero while it changes hands */
};

/* The address that a thread on this futex waits for: the one it has parked on, or the futex. */
uint64_t sw_lock_address(struct sw_cpython_heap *heap, uint64_t futex);

/* Looks among the operands of the call that a frame is making, and then its variables. */
struct sw_lock_object sw_lock_in_call(struct sw_cpython_heap *heap,
                                      const struct sw_cpython_scope *scope, uint64_t address);

/* Whether it is the one lock over all imports that 2.7 has; if so, gives its owner's id. */
bool sw_lock_is_import_lock(struct sw_cpython_heap *heap, uint64_t address,
                            const struct sw_map *known_ids, uint64_t *owner_id);
