/* A process as it stands at one moment, live or in a core, for those who look into it further.
 *
 * A live process is looked into more than once: first for rehearsals, which show what has to be
 * copied while it is held, and whose threads have only their Python frames; at last for the dump,
 * from that copy. So a look must change nothing but `shown` and `dump`. */
#pragma once

#include "os/task.h"
#include "profile/dump.h"

struct sw_thread_view {
    pid_t tid; /* as we know it; `vm.tid` is the target's own */
    struct sw_vm_thread vm;
    struct sw_vm_stack stack;
    const struct sw_vm_place *places;       /* one for each frame of `stack` */
    const struct sw_system_call *asleep_in; /* NULL for a thread that runs */
    struct sw_dump_thread *shown;           /* has its name, state and frames already */
};

struct sw_process_view {
    pid_t pid;
    struct sw_memory *memory;
    struct sw_vm *vm; /* or NULL */
    const struct sw_module *modules;
    size_t module_count;
    struct sw_thread_view *threads;
    size_t thread_count;
    struct sw_dump *dump;
    /* The frame in the dump's `names` for a place of this VM, with its source line. */
    uint32_t (*name)(struct sw_process_view *view, struct sw_vm_place place);
    /* Whether the thread may have run since its stack was copied. Ask after reading. */
    bool (*has_run)(struct sw_process_view *view, const struct sw_thread_view *thread);
};
