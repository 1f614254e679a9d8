/* What lies behind a struct sw_vm that is a CPython, for the files that implement it. */
#pragma once

#include "vm/cpython/census.h"
#include "vm/cpython/codes.h"
#include "vm/cpython/collector.h"
#include "vm/cpython/native.h"
#include "vm/cpython/objects.h"

struct sw_cpython {
    struct sw_vm vm;
    struct sw_cpython_runtime runtime;
    struct sw_cpython_heap heap;
    struct sw_census census;
    struct sw_codes codes;
    struct sw_cpython_native native;
    struct sw_cpython_collector collector;
    struct sw_cpython_key threading_key, active_key, name_key;
    struct sw_cpython_index active; /* threading._active */
    uint64_t active_interpreter;
};

static inline struct sw_cpython *sw_cpython_of(struct sw_vm *vm)
{
    return (struct sw_cpython *)vm;
}

/* The thread's states as they are now, innermost first; returns how many there are. */
size_t sw_cpython_states(struct sw_cpython *python, struct sw_reader *live,
                         struct sw_vm_thread *thread,
                         struct sw_cpython_state states[SW_STATES_PER_THREAD]);

/* The threading.Thread that a state runs, or zero. */
uint64_t sw_cpython_thread_object(struct sw_cpython *python, const struct sw_cpython_state *state);

extern const struct sw_vm_values sw_cpython_values;
extern const struct sw_vm_locks sw_cpython_locks;
extern const struct sw_vm_tasks sw_cpython_tasks;
