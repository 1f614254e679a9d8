/* Tells from a futex, and the memory around it, which of glibc's objects a thread sleeps on.
 *
 * Nothing marks these objects, so each is known by its shape, and any doubt means no answer.
 * Thread ids are the target's own. */
#pragma once

#include "os/task.h"
#include "vm/locks.h"

struct sw_futex_sleep {
    uint64_t address;
    uint32_t value; /* that the thread saw there */
    bool has_deadline;
    bool is_private; /* to the process */
    bool is_over;    /* the value has changed, so the thread is about to wake */
};

/* False for any call but a sleep on a futex. */
bool sw_futex_sleep_of(struct sw_reader *reader, const struct sw_system_call *call,
                       struct sw_futex_sleep *sleep);

struct sw_pthread_wait {
    enum sw_wait_kind kind; /* a mutex, a read-write lock, a thread, or none */
    uint64_t address;
    pid_t owner;
    bool is_shared;    /* the owner may be in another process */
    bool checks_owner; /* no other thread can unlock it */
};

struct sw_pthread_wait sw_pthread_wait_of(struct sw_reader *reader,
                                          const struct sw_futex_sleep *sleep);

/* The id of the thread that a pthread_t stands for: 0 if it has ended, -1 if it is no pthread_t. */
pid_t sw_pthread_tid(struct sw_reader *reader, uint64_t pthread);
