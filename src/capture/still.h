/* A process as it stands at one moment, held or in a core, for those who look into it further. */
#pragma once

#include "os/task.h"
#include "profile/dump.h"

struct sw_still_thread {
    pid_t tid; /* as we know it; `vm.tid` is the target's own */
    struct sw_vm_thread vm;
    struct sw_vm_stack stack;
    const struct sw_vm_place *places;       /* one for each frame of `stack` */
    const struct sw_system_call *asleep_in; /* NULL for a thread that runs */
    struct sw_dump_thread *shown;           /* has its name, state and frames already */
};

struct sw_still {
    pid_t pid;
    struct sw_memory *memory;
    struct sw_vm *vm; /* or NULL */
    struct sw_still_thread *threads;
    size_t thread_count;
    struct sw_dump *dump;
    /* The frame in the dump's `names` for a place of this VM, with its source line. */
    uint32_t (*name)(struct sw_still *still, struct sw_vm_place place);
};
