/* Finds what a program calls an object: `lock`, `Account.lock`, `shards[3].lock`.
 *
 * An object does not know its names, so this searches outward from the variables of a thread's
 * frames, shortest paths first, and within a budget. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "vm/cpython/scope.h"

enum {
    SW_NAMING_FRAME_LIMIT = 6,
};

/* Set the first three members and zero the rest. */
struct sw_object_names {
    struct sw_cpython_heap *heap;
    struct sw_arena *texts;
    size_t budget;         /* objects that may still be looked into */
    struct sw_map known;   /* names by object, so that all threads use the same */
    struct sw_map globals; /* a catalogue for each module */
    struct sw_map shapes;  /* by type */
};

/* The addresses of the frames to search, the most telling first. */
struct sw_naming_frames {
    uint64_t all[SW_NAMING_FRAME_LIMIT];
    size_t count;
};

/* `object` may also be the buffer of a ctypes object. Returns NULL if it finds no name. A `shared`
 * name is one that means the same in every thread, if there is any, at the cost of more reads. */
const char *sw_object_name(struct sw_object_names *names, uint64_t object,
                           const struct sw_naming_frames *frames, bool shared);

void sw_object_names_free(struct sw_object_names *names);
