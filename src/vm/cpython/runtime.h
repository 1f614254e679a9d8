/* What a CPython's files tell about it: its version, its layout and where its roots are.
 *
 * Nothing here reads the process, which may not have been relocated yet. */
#pragma once

#include "base/error.h"
#include "binary/binary.h"
#include "walk/cpython_layout.h"

/* How far the lists of interpreters and of thread states are followed. */
enum {
    SW_CPYTHON_INTERPRETER_LIMIT = 1024,
    SW_CPYTHON_STATE_LIMIT = 1 << 16,
};

struct sw_cpython_runtime {
    struct sw_cpython_layout layout;
    unsigned micro;
    struct sw_binary *binary;
    uint64_t bias;
    const char *evaluator_name;
    struct sw_address_range evaluator; /* the file's addresses; empty if it has no symbol */

    /* The process's addresses, or zero for what the version lacks. */
    uint64_t interpreters;   /* of the pointer to the newest interpreter */
    uint64_t current_thread; /* of the pointer to the thread state that has the GIL */
    uint64_t gil;

    uint32_t tid_offset;    /* in the C library's struct pthread, or zero if it does not say */
    uint32_t unicode_width; /* of 2.7's characters */
};

/* Leaves `refusal` alone if no module is a CPython. */
bool sw_cpython_runtime_find(struct sw_cpython_runtime *runtime, const struct sw_module *modules,
                             size_t count, struct sw_error *refusal);
