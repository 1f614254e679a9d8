/* What a VM's sleeping threads wait for, in its own language's terms, and who has it. */
#pragma once

#include "base/arena.h"
#include "vm/vm.h"

enum sw_wait_kind {
    SW_WAIT_NONE,
    SW_WAIT_LOCK,
    SW_WAIT_RLOCK,
    SW_WAIT_IMPORT,
    SW_WAIT_MUTEX,
    SW_WAIT_RWLOCK,
    SW_WAIT_GIL,
    SW_WAIT_WORLD, /* suspended while a build without a GIL has all threads stop */
    SW_WAIT_THREAD,
    SW_WAIT_FUTURE,
    SW_WAIT_QUEUED_FUTURE, /* in a pool whose every thread waits so */
    SW_WAIT_FUTURES,
    SW_WAIT_CONDITION,
    SW_WAIT_EVENT,
    SW_WAIT_SEMAPHORE,
    SW_WAIT_BARRIER,
    SW_WAIT_QUEUE_GET,
    SW_WAIT_QUEUE_PUT,
    SW_WAIT_QUEUE_JOIN,
    SW_WAIT_WORK,
    SW_WAIT_SHARED_LOCK, /* between processes */
    SW_WAIT_CHILD,
    SW_WAIT_KIND_COUNT,
};

/* A thread of a process that stands still. */
struct sw_vm_waiter {
    struct sw_vm_thread *thread;
    const struct sw_vm_stack *stack;
    const struct sw_vm_place *places;
    uint64_t id;       /* the VM's, or 0 */
    bool is_asleep;    /* and not about to wake */
    uint64_t futex;    /* that it sleeps on, or 0 */
    bool has_deadline; /* that sleep ends by itself */

    /* The answer. A kind and address that the caller has found already only get their name. */
    enum sw_wait_kind kind;
    uint64_t address;
    const char *name;
    bool is_exclusive;                /* the lock guards something here, and is no signal */
    const struct sw_vm_waiter *owner; /* the thread that must move before this one can */
    uint64_t owner_id;                /* or the id that the lock has, if no waiter has it */
    struct sw_vm_place taken;         /* where the owner took it, if `function` is set */
    pid_t child;
};

struct sw_vm_locks {
    /* Takes every thread of the process at once. Names go into `texts`. */
    void (*explain)(struct sw_vm *vm, struct sw_vm_waiter *waiters, size_t count,
                    struct sw_arena *texts);
};
