/* The raw sample: what every engine copies from one thread, before any of it is interpreted. */
#pragma once

#include "walk/registers.h"

#include <stdbool.h>
#include <stddef.h>

/* Bytes of a thread's C stack, from `address` upward. */
struct sw_stack_copy {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* How a VM frame's anchor tells which C frame runs it. */
enum sw_anchor_kind {
    SW_ANCHOR_NONE,     /* the C frame that runs the next older VM frame runs this one too */
    SW_ANCHOR_STACK,    /* an address inside the C frame */
    SW_ANCHOR_REGISTER, /* a pointer that the C frame keeps in a callee-saved register */
    SW_ANCHOR_LOOP,     /* the stack pointer of a C frame, whose place the VM frame takes */
};

static inline bool sw_anchor_is_address(enum sw_anchor_kind kind)
{
    return kind == SW_ANCHOR_STACK || kind == SW_ANCHOR_LOOP;
}

struct sw_vm_frame {
    uint64_t code;  /* the code object's address */
    int64_t offset; /* of the current instruction, in the VM's own terms */
    uint64_t anchor;
    uint64_t address; /* of the frame itself, through which its variables are found */
    enum sw_anchor_kind anchor_kind;
};

/* A thread's VM frames, innermost first, in storage that the caller provides. */
struct sw_vm_stack {
    struct sw_vm_frame *frames;
    size_t count, capacity;
    size_t cut_at;   /* if nonzero, the stack did not fit: frames are missing before this index */
    bool holds_lock; /* the thread has the GIL, or runs Python in a build that has none */
    /* If nonzero, the garbage collector was called by the frame at one less than this index. The VM
     * looks only when asked, since C frames tell it better and at no cost. */
    size_t collector_at;
    bool asks_for_collector;
};

struct sw_raw_sample {
    struct sw_registers registers; /* none known: the sample has no C frames */
    struct sw_stack_copy stack[2]; /* from sp up; and, if that is not all of it, its outer end */
    struct sw_vm_stack vm;
    uint64_t pc, sp;        /* of the thread, even if no C frames are wanted; or 0 */
    bool c_frames_withheld; /* they were wanted, but could not be had without risk to the thread */
};

static inline void sw_sample_place_thread(struct sw_raw_sample *sample,
                                          const struct sw_registers *registers)
{
    sample->pc = registers->value[SW_REGISTER_PC];
    sample->sp = registers->value[SW_REGISTER_SP];
}
