/* Finds a process's running event loops, and the objects that may be their tasks. */
#pragma once

#include "vm/cpython/asyncio.h"
#include "vm/cpython/elements.h"
#include "vm/tasks.h"

struct sw_running_loop {
    pid_t tid;
    struct sw_fact_clock steps; /* its tasks move only in steps */
};

/* Set `pid`, the target's own, in a zeroed one. */
struct sw_task_list {
    pid_t pid;
    sw_cpython_objects tasks; /* by address at first; some have ended, or been freed, by now */
    SW_VECTOR(struct sw_running_loop) loops;
    struct sw_map by_loop;    /* index + 1 */
    struct sw_map registries; /* by interpreter, once it has imported asyncio */
};

/* Also sets the survey's `loop_threads` and `wanted_library`, and may set its `problem`. */
void sw_task_list_fill(struct sw_task_list *list, struct sw_asyncio *asyncio,
                       struct sw_vm_survey *survey);
void sw_task_list_free(struct sw_task_list *list);

/* NULL for a loop that is not running. */
static inline struct sw_running_loop *sw_task_list_loop(const struct sw_task_list *list,
                                                        uint64_t loop)
{
    size_t number = sw_map_get(&list->by_loop, loop);
    return number ? &list->loops.items[number - 1] : NULL;
}
