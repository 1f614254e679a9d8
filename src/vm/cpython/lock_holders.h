/* Which threads hold which locks through a `with` block: all that tells the holder of a plain Lock,
 * and where any lock was taken. */
#pragma once

#include "vm/cpython/instance.h"
#include "vm/locks.h"

struct sw_lock_holder {
    const struct sw_vm_waiter *thread; /* NULL if several claim it */
    size_t frame;                      /* the index of the one with the outermost such block */
    uint32_t offset;                   /* of the instruction that entered that block */
    bool may_be_lent;                  /* a @contextmanager inside it has released something */
};

/* Zeroed, it is empty. */
struct sw_lock_holders {
    SW_VECTOR(struct sw_lock_holder) all;
    struct sw_map by_lock; /* index + 1 */
};

void sw_lock_holders_add(struct sw_lock_holders *holders, struct sw_cpython *python,
                         const struct sw_vm_waiter *thread);

/* NULL unless just one thread claims it. */
const struct sw_lock_holder *sw_lock_holders_find(const struct sw_lock_holders *holders,
                                                  uint64_t lock);

void sw_lock_holders_free(struct sw_lock_holders *holders);

/* A plain Lock can be released inside its block, and be another thread's by now. False if any code
 * on the way from the block's start to where its thread stands calls something named `release`,
 * even in a @contextmanager that it is inside. */
bool sw_lock_holder_is_sure(struct sw_cpython *python, const struct sw_lock_holder *holder);

/* Whether a frame that acquires a lock will release it too, and so does not use it as a signal. */
bool sw_frame_will_release(struct sw_cpython *python, const struct sw_vm_frame *frame);
