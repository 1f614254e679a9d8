/* Finds each thread's block of variables, and learns from the first what lies where in them. */
#pragma once

#include "base/map.h"
#include "vm/pypy/build.h"
#include "vm/vm.h"

/* Set the first two members of a zeroed one. */
struct sw_pypy_threads {
    struct sw_pypy_build *build;
    struct sw_memory *memory;
    struct sw_map blocks; /* by tid, as last seen */
};

/* What was last found for the thread, which may be nothing. */
struct sw_pypy_thread sw_pypy_thread_recall(const struct sw_vm_thread *thread);

/* The one that was started last. */
struct sw_pypy_thread sw_pypy_threads_newest(const struct sw_pypy_threads *threads);

/* Looks anew. Returns false if PyPy does not know the thread. */
bool sw_pypy_thread_find(struct sw_pypy_threads *threads, struct sw_vm_thread *thread);

/* Returns whether it has found where the thread's roots are while another thread runs. */
bool sw_pypy_thread_find_roots(struct sw_pypy_threads *threads, struct sw_vm_thread *thread);

/* Completes the build's layout, as far as a thread that may only be starting allows. */
void sw_pypy_threads_learn(struct sw_pypy_threads *threads, uint64_t block);

/* The `tid` of a pthread_t, or 0. */
pid_t sw_pypy_thread_tid(const struct sw_pypy_threads *threads, uint64_t pthread);

void sw_pypy_threads_free(struct sw_pypy_threads *threads);
