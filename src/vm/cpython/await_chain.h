/* Reads one task: its name, its coroutines from the outermost in, and its awaiters. */
#pragma once

#include "vm/cpython/asyncio.h"
#include "vm/tasks.h"

/* One block of memory, which does not change once its facts have been found to hold. */
struct sw_chain {
    struct sw_vm_task task;
    struct sw_facts facts;
    uint64_t loop;
    uint64_t waiter;        /* the future on which it is suspended, or zero */
    uint64_t parent_waiter; /* if nonzero, what its first awaiter's `waiter` must be */
    bool awaits_task;       /* `waiter` is one */
};

enum sw_chain_outcome {
    SW_CHAIN_READ,    /* from the cache: its facts have yet to be checked */
    SW_CHAIN_TORN,    /* refresh the cache, and try again */
    SW_CHAIN_ABSENT,  /* it is done, is no task, or is of none of the loops */
    SW_CHAIN_FOREIGN, /* it is a task that is written in Python */
};

/* If it is read, the caller frees `*chain`. */
enum sw_chain_outcome sw_chain_read(struct sw_asyncio *asyncio, const struct sw_map *loops,
                                    uint64_t task, struct sw_chain **chain);

/* What little holds for a task that never stands still; NULL if it has ended. Also unchecked. */
struct sw_chain *sw_chain_of_moving(struct sw_asyncio *asyncio, const struct sw_map *loops,
                                    uint64_t task);
