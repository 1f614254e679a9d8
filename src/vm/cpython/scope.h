/* What a frame holds: its variables, its value stack and its globals; and a generator's frame.
 *
 * A frame is the `address` of a struct sw_vm_frame, or what sw_cpython_generator_read gives. */
#pragma once

#include "vm/cpython/elements.h"

struct sw_cpython_slot {
    uint64_t name;  /* a string */
    uint64_t value; /* from inside the cell, if there is one; zero if unbound */
    bool is_argument, is_cell, is_free;
};

struct sw_cpython_scope {
    uint64_t code, globals;
    uint64_t mapping; /* where a module or a class body has its variables; else zero */
    /* In the order of the frame: arguments first. */
    SW_VECTOR(struct sw_cpython_slot) slots;

    /* Every place of the value stack, oldest first, with the stale ones above its top. An empty one
     * or a tagged int is zero. */
    sw_cpython_objects stack;
};

/* False if it is no frame. Free the scope in either case. */
bool sw_cpython_scope_read(struct sw_cpython_heap *heap, uint64_t frame,
                           struct sw_cpython_scope *scope);
void sw_cpython_scope_free(struct sw_cpython_scope *scope);

/* The value of one of the slots. */
uint64_t sw_cpython_scope_get(struct sw_cpython_heap *heap, const struct sw_cpython_scope *scope,
                              const char *name);

/* The same, for a frame of which nothing else is wanted. */
uint64_t sw_cpython_variable(struct sw_cpython_heap *heap, uint64_t frame, const char *name);

enum sw_generator_state {
    SW_GENERATOR_CREATED,
    SW_GENERATOR_SUSPENDED,
    SW_GENERATOR_RUNNING,
    SW_GENERATOR_FINISHED,
};

struct sw_cpython_generator {
    uint64_t frame; /* zero once it has finished */
    uint64_t name;  /* a string */
    enum sw_generator_state state;
};

/* Trusts that the object is a generator, a coroutine or an asynchronous generator. */
struct sw_cpython_generator sw_cpython_generator_read(struct sw_cpython_heap *heap,
                                                      uint64_t object);
