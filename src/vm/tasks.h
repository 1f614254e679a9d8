/* The tasks of a VM's event loops: where each is suspended, and who awaits it.
 *
 * The target is never stopped for this. A task that moves while it is read is read again. */
#pragma once

#include "base/vector.h"
#include "vm/vm.h"

enum {
    SW_TASK_LIMIT = 250000,
    SW_TASK_NESTING_LIMIT = 256, /* tasks that each await the next; a deeper one begins afresh */
    SW_TASK_FRAME_LIMIT = 1024,  /* coroutines in one task; the inner ones beyond it are left out */
    SW_TASK_AWAITER_LIMIT = 8,
};

enum sw_task_phase {
    SW_PHASE_WAITING,
    SW_PHASE_READY,   /* only for its turn on the loop */
    SW_PHASE_RUNNING, /* its frames are on its thread's stack, and only the first is known here */
    SW_PHASE_MOVING,  /* it changed each time that it was read, so nothing else is known */
    SW_PHASE_COUNT,
};

struct sw_vm_awaiter {
    uint64_t task;
    const char *via; /* a constant: "await", "gather" and so on */
};

/* One task as it was at one instant. */
struct sw_vm_task {
    uint64_t address;
    const char *name;
    enum sw_task_phase phase;
    const char *awaited;        /* the type of the object at the chain's end, or NULL */
    struct sw_vm_place *places; /* outermost first */
    struct sw_vm_awaiter *awaiters;
    uint32_t place_count, awaiter_count;
};

struct sw_vm_task_entry {
    const struct sw_vm_task *task;
    pid_t tid; /* that runs its loop, in the target's own PID namespace */
    /* Zero, or the index + 1 of an earlier entry: its first awaiter, at the same instant. */
    uint32_t parent;
    bool is_repeat; /* an awaiter that has moved on since its first entry, and counts there */
};

/* Lasts until the next. Only the tasks of running loops are in it. */
struct sw_vm_survey {
    SW_VECTOR(struct sw_vm_task_entry) entries;
    SW_VECTOR(pid_t) loop_threads;
    /* If set, nothing can be read until `introduce` gets the library whose name begins so. */
    const char *wanted_library;
    struct sw_error problem; /* empty, or why tasks are missing */
};

struct sw_task_reader;

struct sw_vm_tasks {
    /* The reader shares nothing with `vm`: it may outlive it, and work on another thread. `memory`
     * outlives the reader, and `pid` is the target's own. Fails if the version has no support. */
    struct sw_task_reader *(*open)(struct sw_vm *vm, struct sw_memory *memory, pid_t pid,
                                   struct sw_error *error);
    void (*close)(struct sw_task_reader *reader);

    /* `module` is NULL if there is no such library. */
    void (*introduce)(struct sw_task_reader *reader, const struct sw_module *module);

    /* The functions in its places last as long as the reader. */
    const struct sw_vm_survey *(*survey)(struct sw_task_reader *reader);

    /* A number that changes whenever the thread begins or ends a step: one callback of a loop, or
     * one run of a task from await to await. `memo` is zero at first. */
    uint64_t (*step_number)(struct sw_vm *vm, struct sw_vm_thread *thread, uint64_t *memo);

    /* Whether the thread is in a step, given that it runs a loop. False if it cannot be told. */
    bool (*is_in_step)(struct sw_vm *vm, struct sw_vm_thread *thread, bool *answer);
};
