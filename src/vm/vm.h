/* A virtual machine inside a target process, whichever one it is.
 *
 * A sample has two halves. `copy` runs while the thread stands still, and does as little as it
 * can. `resolve` runs after it is let go, and turns the copy into functions and lines. */
#pragma once

#include "base/error.h"
#include "binary/binary.h"
#include "os/memory.h"
#include "walk/recipe.h"
#include "walk/sample.h"

/* What a VM needs to know of an operating system thread, and may remember about it. */
struct sw_vm_thread {
    pid_t tid;          /* in the target's own PID namespace */
    bool is_main;       /* its id is the process's */
    bool is_in_handler; /* its memory reads as its signal handler or the BPF program saw it */
    uint64_t memo[8];   /* the VM's; zero at first */
};

/* Stays where it is, unchanged, until the VM is closed. Equal functions share one. */
struct sw_vm_function {
    const char *name, *file; /* UTF-8, or the bytes that the VM has */
    int first_line;
    uint32_t tag; /* the caller's; zero at first */
};

struct sw_vm_place {
    struct sw_vm_function *function; /* NULL for a frame that the VM itself would not show */
    int line;
};

enum sw_vm_copy {
    SW_VM_COPIED,  /* possibly no frames */
    SW_VM_FOREIGN, /* the VM does not know this thread */
    SW_VM_TORN,    /* the frames are not a stack that can have existed; try again */
};

/* The part that a C function of the VM's own binary plays in a stack. */
enum sw_vm_role {
    SW_ROLE_PLUMBING, /* evaluates or dispatches calls: never shown */
    SW_ROLE_SUPPORT,  /* shown only where no VM frame is newer */
    SW_ROLE_WORKER,   /* a built-in that does work of its own: shown between VM frames too */
};

struct sw_vm;

struct sw_vm_kind {
    /* See sw_vm_find. */
    struct sw_vm *(*find)(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                          struct sw_error *refusal);
    void (*close)(struct sw_vm *vm);

    /* Reads what changes from sample to sample through `live`, which prefetches whatever the last
     * copy of this thread read, and code that is new to it through the process's memory.
     * `moving` says that the thread was not stopped, so that stricter checks apply. */
    enum sw_vm_copy (*copy)(struct sw_vm *vm, struct sw_reader *live, struct sw_vm_thread *thread,
                            bool moving, struct sw_vm_stack *stack);

    /* Fills one place for each frame. Returns false if some code object turns out to have been
     * freed or replaced; it is then forgotten, and the sample must be taken again. */
    bool (*resolve)(struct sw_vm *vm, const struct sw_vm_stack *stack, uint64_t now_ns,
                    struct sw_vm_place *places);

    /* Optional. Brings up to date what a signal handler must read of the thread. */
    void (*write_recipe)(struct sw_vm *vm, struct sw_vm_thread *thread, struct sw_recipe *recipe);

    /* Whether a thread asleep on the futex at `address` is waiting for the GIL. */
    bool (*is_lock)(struct sw_vm *vm, uint64_t address);

    /* The `tid` of the thread that took the GIL last, or 0. Only a hint of who may be running. */
    pid_t (*last_holder)(struct sw_vm *vm);

    /* Whether an address in the process is in the function that runs VM frames. */
    bool (*is_evaluator)(struct sw_vm *vm, uint64_t address);

    /* Likewise, for the function under which all of a garbage collection takes place. */
    bool (*is_collector)(struct sw_vm *vm, uint64_t address);

    /* The name that the program gave the thread, if it can be read now. */
    bool (*thread_name)(struct sw_vm *vm, struct sw_vm_thread *thread, char *name, size_t size);

    /* The number by which the program knows the thread, as threading.get_ident gives it; or 0. */
    uint64_t (*thread_id)(struct sw_vm *vm, struct sw_vm_thread *thread);

    /* Optional: without it, all are support. Depends on the name alone; any thread may call it. */
    enum sw_vm_role (*role)(const char *function);

    /* What else can be asked of it, each in the header of that name. Any may be NULL. */
    const struct sw_vm_values *values;
    const struct sw_vm_locks *locks;
    const struct sw_vm_tasks *tasks;
    const struct sw_vm_jit *jit;
};

struct sw_vm {
    const struct sw_vm_kind *kind;
    const struct sw_binary *binary; /* the one that holds the interpreter, if that is known */
    char description[48];           /* "CPython 3.12.1" */
    bool needs_handler;             /* only the signal engine gets its frames */
    bool is_stand_in; /* for a program that only names its code; a true VM may yet appear */
};

/* Looks for a VM among a process's modules; it need not have started yet. `memory` and the binaries
 * outlive it, the array need not. Returns NULL if there is none, with `refusal->message` empty, or
 * if there is one that cannot be read, such as an unknown version, with the reason. */
struct sw_vm *sw_vm_find(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                         struct sw_error *refusal);
