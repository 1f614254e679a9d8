/* Copies a PyPy thread's frames. Safe in a signal handler.
 *
 * The list that PyPy keeps for vmprof says what runs: a node for each interpreted call, and one for
 * each entry into compiled code. Frame objects add the lines. Their chain breaks at compiled code,
 * and is picked up again from the stack of the collector's roots. */
#pragma once

#include "walk/reader.h"
#include "walk/sample.h"

enum {
    SW_PYPY_WORD = 8,
    SW_PYPY_STRUCT_LIMIT = 256, /* no offset below reaches it */
    SW_PYPY_THREAD_READY = 42,  /* what a thread's block starts with */
    SW_PYPY_NO_OFFSET = -1,
};

/* Addresses in the process, ids of types and offsets of fields. */
struct sw_pypy_layout {
    uint64_t gil;        /* holds its owner's pthread_t */
    uint64_t roots;      /* the base and the top of one thread's roots */
    uint64_t roots_user; /* holds that thread's pthread_t; 0 until it is known */
    struct {
        uint32_t size, nodes;
        uint32_t pthread, context; /* 0 until they are known */
    } thread;
    struct {
        uint32_t type, top;
    } context;
    struct {
        uint32_t type, back, offset, code;
    } frame;
    struct {
        uint32_t type, forced;
    } reference;
    struct {
        uint32_t type, id;
    } code;
    uint32_t jit_frame_type, saved_roots_type;
};

struct sw_pypy_thread {
    uint64_t block;       /* its thread-local variables */
    uint64_t pthread;     /* which the block must still hold */
    uint64_t saved_roots; /* the object that has its roots while another thread runs, or 0 */
};

enum sw_pypy_walk {
    SW_PYPY_WALKED,
    SW_PYPY_LACKED_ROOTS, /* walked, but `saved_roots` would have given more lines */
    SW_PYPY_TORN,
    SW_PYPY_NO_THREAD,
};

/* An interpreted frame has the id of its code in `code`, and the code's address in `address` if it
 * has an offset. An entry into compiled code has its stack pointer as its anchor, and in `code` and
 * `offset` the two words below that. `objects` reads what only lines depend on. */
enum sw_pypy_walk sw_pypy_walk(const struct sw_pypy_layout *layout, struct sw_reader *reader,
                               struct sw_reader *objects, const struct sw_pypy_thread *thread,
                               struct sw_vm_stack *stack);

static inline bool sw_pypy_is_compiled(const struct sw_vm_frame *frame)
{
    return frame->anchor_kind == SW_ANCHOR_LOOP;
}

/* 0 where it cannot be read. */
static inline uint64_t sw_pypy_word(struct sw_reader *reader, uint64_t address)
{
    uint64_t word;
    return sw_read(reader, address, &word, sizeof word) ? word : 0;
}

/* An object's header has the id of its type in the lower half. */
static inline bool sw_pypy_is_a(struct sw_reader *reader, uint64_t object, uint32_t type)
{
    return object && type && (uint32_t)sw_pypy_word(reader, object) == type;
}
