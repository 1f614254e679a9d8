/* Copies a CPython thread's frames, on any version. Safe in a signal handler. */
#pragma once

#include "walk/cpython_layout.h"
#include "walk/reader.h"
#include "walk/sample.h"

#include <string.h>

enum {
    SW_CPYTHON_DEPTH_LIMIT = 1 << 20,
};

static inline uint64_t sw_load_64(const uint8_t *bytes, size_t offset)
{
    uint64_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

static inline int32_t sw_load_int(const uint8_t *bytes, size_t offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

/* A PyThreadState. Members that the version lacks are zero. */
struct sw_cpython_state {
    uint64_t address, next, interpreter, top, pthread, serial;
    int32_t tid;
    bool attached;
};

/* How many bytes of a thread state, and of a frame, are read. */
size_t sw_cpython_state_size(const struct sw_cpython_layout *layout);
size_t sw_cpython_frame_size(const struct sw_cpython_layout *layout);

bool sw_cpython_read_state(const struct sw_cpython_layout *layout, struct sw_reader *reader,
                           uint64_t address, struct sw_cpython_state *state);

/* False only if the state surely has no frames: an idle one points nowhere, or into itself. */
static inline bool sw_cpython_state_is_busy(const struct sw_cpython_layout *layout,
                                            const struct sw_cpython_state *state)
{
    return state->top && state->top - state->address >= layout->thread.extent;
}

enum sw_cpython_owner {
    SW_OWNER_THREAD,
    SW_OWNER_GENERATOR,
    SW_OWNER_NOBODY, /* the frame has finished, or is no frame */
    SW_OWNER_EVALUATOR,
};

struct sw_cpython_frame {
    uint64_t address, previous, code;
    int64_t offset;   /* in bytes, from the start of the bytecode inside the code object */
    uint32_t copy_id; /* if nonzero, the offset leads to this thread-local copy of the bytecode */
    enum sw_cpython_owner owner;
    bool is_entry;
    bool has_no_callee; /* false where the version does not tell */
    bool runs_callee;   /* set by a walk: no C call lies between it and the next newer frame */
};

bool sw_cpython_read_frame(const struct sw_cpython_layout *layout, struct sw_reader *reader,
                           uint64_t address, struct sw_cpython_frame *frame);

/* One copy in progress. The caller sets the members above `depth` and zeroes the rest. */
struct sw_cpython_walk {
    const struct sw_cpython_layout *layout;
    struct sw_reader *reader;
    struct sw_vm_stack *stack; /* of capacity 2 or more */
    bool moving;
    /* Optional. Sees each frame, newest first; may change its offset, or refuse the stack. */
    bool (*inspect)(struct sw_cpython_walk *walk, struct sw_cpython_frame *frame);
    /* Optional. Gives the frame to start from, in place of the one that a state names. */
    uint64_t (*choose_top)(struct sw_cpython_walk *walk, uint64_t frame);

    size_t depth;
};

/* Adds a thread state's frames, as older than those so far. Returns false if they are torn. */
bool sw_cpython_walk_state(struct sw_cpython_walk *walk, const struct sw_cpython_state *state);

/* Puts the stack in order, and sets its `count` and `cut_at`. */
void sw_cpython_walk_finish(struct sw_cpython_walk *walk);
