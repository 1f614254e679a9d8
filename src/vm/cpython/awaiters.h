/* Who awaits a task, told from the callbacks that will run when it is done. */
#pragma once

#include "vm/cpython/asyncio.h"
#include "vm/tasks.h"

struct sw_awaiters {
    struct sw_vm_awaiter all[SW_TASK_AWAITER_LIMIT];
    size_t count;
    /* The future on which the first is suspended; zero for a TaskGroup's, which may be anywhere. */
    uint64_t waiter;
};

/* Notes all that it reads. */
void sw_awaiters_read(struct sw_asyncio *asyncio, uint64_t task, struct sw_awaiters *awaiters);
