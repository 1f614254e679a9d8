/* Which thread states belong to an operating system thread, in every interpreter.
 *
 * CPython puts a new state at the head of its list, so a lookup reads from the head only as far as
 * the first state that it knows. Its cost does not grow with the number of threads. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "vm/cpython/heap.h"
#include "vm/vm.h"
#include "walk/cpython_frames.h"

enum {
    SW_STATES_PER_THREAD = 16,
};

struct sw_census_entry {
    struct sw_cpython_state state; /* as last read */
    pid_t owner;                   /* zero if it has none */
    bool is_settled;               /* it has been seen with frames, so its owner is final */
};

struct sw_census_interpreter {
    uint64_t address, first_state;
};

/* Set `heap` and zero the rest. */
struct sw_census {
    struct sw_cpython_heap *heap;
    SW_VECTOR(struct sw_census_interpreter) interpreters; /* newest first */
    SW_VECTOR(struct sw_census_entry) entries;            /* some have been freed since */
    struct sw_map by_address;                             /* index + 1 */
    size_t credit;                                        /* lookups until all is read afresh */
    size_t next_unsettled;
    uint32_t tid_offset;
    bool has_tried_pthreads;
};

/* Reads the thread's states as they are now, innermost first, and returns how many there are. Idle
 * ones are left out unless there are no others. */
size_t sw_census_find(struct sw_census *census, struct sw_reader *live,
                      const struct sw_vm_thread *thread,
                      struct sw_cpython_state states[SW_STATES_PER_THREAD]);

/* Brings `interpreters` up to date. */
void sw_census_list_interpreters(struct sw_census *census, struct sw_reader *reader);

/* Makes the next lookup read everything afresh. */
static inline void sw_census_distrust(struct sw_census *census)
{
    census->credit = 0;
}

void sw_census_free(struct sw_census *census);
