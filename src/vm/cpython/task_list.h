/* Finds a process's running event loops, and the objects that may be their tasks. */
#pragma once

#include "vm/cpython/asyncio.h"
#include "vm/cpython/elements.h"
#include "vm/tasks.h"

/* Set `pid`, the target's own, in a zeroed one. */
struct sw_task_list {
    pid_t pid;
    sw_cpython_objects tasks; /* in order of address; some have ended, or been freed, by now */
    struct sw_map loops;      /* the tid that runs each */
    struct sw_map registries; /* by interpreter, once it has imported asyncio */
};

/* Also sets the survey's `loop_threads` and `wanted_library`, and may set its `problem`. */
void sw_task_list_fill(struct sw_task_list *list, struct sw_asyncio *asyncio,
                       struct sw_vm_survey *survey);
void sw_task_list_free(struct sw_task_list *list);
