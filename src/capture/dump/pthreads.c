#include "capture/dump/pthreads.h"

#include "base/alloc.h"
#include "walk/registers.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    TID_LIMIT = 1 << 22,
    LOCK_PI2 = 13,

    CONTENDED = 2,
    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_CHECKING = 2,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_SHARED = 128,
    MUTEX_ELISION = 256 | 512,

    RWLOCK_WRITE_LOCKED = 1 | 2,
    RWLOCK_SLEEPERS = 1 | 2,
};

#if SW_WORD_SIZE == 8
struct mutex {
    uint32_t lock, depth;
    int32_t owner;
    uint32_t users, kind, spins;
    uint64_t previous, next;
};

struct rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2];
    int32_t writer, shared;
};
#else
struct mutex {
    uint32_t lock, depth;
    int32_t owner;
    uint32_t kind, users;
    union {
        uint32_t previous, next;
    };
};

struct rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2];
    uint8_t flags, shared;
    int32_t writer;
};
#endif

bool sw_futex_sleep_of(struct sw_reader *reader, const struct sw_system_call *call,
                       struct sw_futex_sleep *sleep)
{
    uint32_t operation = (uint32_t)call->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    bool compares = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    uint32_t now;
    if (call->number != SYS_futex ||
        !(compares || operation == FUTEX_LOCK_PI || operation == LOCK_PI2) ||
        !sw_read(reader, call->arguments[0], &now, sizeof now))
        return false;
    *sleep = (struct sw_futex_sleep){
        .address = call->arguments[0],
        .value = compares ? (uint32_t)call->arguments[2] : now,
        .has_deadline = call->arguments[3],
        .is_private = call->arguments[1] & FUTEX_PRIVATE_FLAG,
    };
    sleep->is_over = now != sleep->value;
    return true;
}

static bool is_tid(int64_t number)
{
    return number > 0 && number <= TID_LIMIT;
}

static struct sw_pthread_wait as_mutex(struct sw_reader *reader, const struct sw_futex_sleep *sleep)
{
    struct mutex mutex;
    if (sleep->address % SW_WORD_SIZE || !sw_read(reader, sleep->address, &mutex, sizeof mutex) ||
        !is_tid(mutex.owner) || !is_tid(mutex.users) ||
        mutex.kind & ~(MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_SHARED | MUTEX_ELISION))
        return (struct sw_pthread_wait){0};
    uint32_t type = mutex.kind & MUTEX_TYPE;
    bool lock_has_owner = mutex.kind & (MUTEX_ROBUST | MUTEX_INHERITS);
    bool fits = lock_has_owner ? (mutex.lock & FUTEX_TID_MASK) == (uint32_t)mutex.owner
                               : mutex.lock == CONTENDED && !mutex.previous && !mutex.next &&
                                     (type == MUTEX_RECURSIVE) == (mutex.depth > 0);
    return (struct sw_pthread_wait){
        fits ? SW_WAIT_MUTEX : SW_WAIT_NONE, sleep->address, mutex.owner, !sleep->is_private,
        lock_has_owner || type == MUTEX_RECURSIVE || type == MUTEX_CHECKING};
}

/* Only a writer leaves its id. */
static struct sw_pthread_wait rwlock_at(struct sw_reader *reader, uint64_t address,
                                        const struct sw_futex_sleep *sleep)
{
    struct rwlock lock;
    if (address % SW_WORD_SIZE || sleep->value != RWLOCK_SLEEPERS ||
        !sw_read(reader, address, &lock, sizeof lock) ||
        (lock.readers & RWLOCK_WRITE_LOCKED) != RWLOCK_WRITE_LOCKED || !(lock.phase_futex & 1) ||
        (lock.phase_futex | lock.writers_futex) > RWLOCK_SLEEPERS || lock.padding[0] ||
        lock.padding[1] || !is_tid(lock.writer) || lock.shared != !sleep->is_private)
        return (struct sw_pthread_wait){0};
    return (struct sw_pthread_wait){SW_WAIT_RWLOCK, address, lock.writer, lock.shared, false};
}

/* Readers and writers sleep on different words. */
static struct sw_pthread_wait as_rwlock(struct sw_reader *reader,
                                        const struct sw_futex_sleep *sleep)
{
    struct sw_pthread_wait wait =
        rwlock_at(reader, sleep->address - offsetof(struct rwlock, phase_futex), sleep);
    return wait.kind
               ? wait
               : rwlock_at(reader, sleep->address - offsetof(struct rwlock, writers_futex), sleep);
}

/* pthread_join sleeps on the other thread's id, which the kernel clears when that one ends. */
static struct sw_pthread_wait as_thread(struct sw_reader *reader,
                                        const struct sw_futex_sleep *sleep)
{
    uint64_t pthread = sleep->address - SW_PTHREAD_TID;
    if (!is_tid(sleep->value) || sw_pthread_tid(reader, pthread) != (pid_t)sleep->value)
        return (struct sw_pthread_wait){0};
    return (struct sw_pthread_wait){SW_WAIT_THREAD, pthread, (pid_t)sleep->value, false, true};
}

struct sw_pthread_wait sw_pthread_wait_of(struct sw_reader *reader,
                                          const struct sw_futex_sleep *sleep)
{
    static struct sw_pthread_wait (*const shapes[])(
        struct sw_reader *, const struct sw_futex_sleep *) = {as_mutex, as_rwlock, as_thread};
    for (size_t i = 0; i < SW_COUNT(shapes); i++) {
        struct sw_pthread_wait wait = shapes[i](reader, sleep);
        if (wait.kind != SW_WAIT_NONE)
            return wait;
    }
    return (struct sw_pthread_wait){0};
}

pid_t sw_pthread_tid(struct sw_reader *reader, uint64_t pthread)
{
    sw_word inner;
    pid_t tid;
    if (pthread % SW_PTHREAD_ALIGNMENT)
        return -1;
    /* The struct goes with the thread's stack. */
    if (!sw_read(reader, pthread + SW_PTHREAD_INNER_POINTER, &inner, sizeof inner))
        return 0;
    if (inner != pthread + SW_PTHREAD_INNER_TARGET ||
        !sw_read(reader, pthread + SW_PTHREAD_TID, &tid, sizeof tid))
        return -1;
    return SW_MAX(tid, 0);
}
