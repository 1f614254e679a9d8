/* Finds what a program calls an object: `lock`, `Account.lock`, `shards[3].lock`.
 *
 * An object does not know its names, so this searches outward from the variables of a thread's
 * frames, shortest paths first, and within a budget. */
#pragma once

#include "base/arena.h"
#include "vm/cpython/scope.h"
#include "base/map.h"
#include "walk/sample.h"

/* Set the first three members and zero the rest. */
struct sw_object_names {
    struct sw_cpython_heap *heap;
    struct sw_arena *texts;
    size_t budget;         /* objects that may still be looked into */
    struct sw_map known;   /* names by object, so that all threads use the same */
    struct sw_map globals; /* a catalogue for each module */
    struct sw_map shapes;  /* by type */
};

/* `object` may also be the buffer of a ctypes object. Returns NULL if it finds no name. */
const char *sw_object_name(struct sw_object_names *names, uint64_t object,
                           const struct sw_vm_frame *frames, size_t count);

void sw_object_names_free(struct sw_object_names *names);
