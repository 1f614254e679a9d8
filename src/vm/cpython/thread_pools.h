/* Who stands between a Future of a ThreadPoolExecutor and its result. */
#pragma once

#include "vm/cpython/heap.h"
#include "vm/locks.h"

/* Gives each wait for a running Future its owner. Where all of a pool's threads wait for Futures
 * that are still in that pool's queue, each gets the next of them as its owner. */
void sw_thread_pools_explain(struct sw_cpython_heap *heap, struct sw_vm_waiter *waiters,
                             size_t count);
