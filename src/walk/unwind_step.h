/* One step of native unwinding: from a frame's registers to its caller's, by a prebuilt row.
 *
 * Pure, and safe in a signal handler. Registers and stack bytes are untrusted. */
#pragma once

#include "walk/sample.h"

enum sw_cfa_rule {
    SW_CFA_NONE,     /* there is no rule, or one that a row cannot express */
    SW_CFA_OFFSET,   /* register + offset */
    SW_CFA_INDIRECT, /* the word at register + offset, plus `cfa_addend` */
};

enum {
    SW_BASE_CFA = SW_REGISTER_COUNT, /* stands for the CFA where a register is expected */
};

/* How to leave the frame at one instruction. Masks have a bit for each register; one that is in no
 * mask keeps its value, except sp, which becomes the CFA, and those that a call changes. */
struct sw_unwind_row {
    int32_t cfa_offset, cfa_addend;
    uint8_t cfa_rule, cfa_register;
    sw_register_mask saved;    /* the caller's value is the word at base + offset */
    sw_register_mask computed; /* it is base + offset itself */
    sw_register_mask lost;     /* it cannot be known */
    /* Not 0 for the usual frame, which only pushes registers, within this much below the CFA. */
    uint8_t pushed_size;
    bool is_signal_frame; /* the caller was interrupted: its pc is no return address */
    bool is_outermost;
    uint8_t base[SW_REGISTER_COUNT];
    int32_t offset[SW_REGISTER_COUNT];
};

enum sw_step {
    SW_STEP_DONE,
    SW_STEP_OUTERMOST,
    SW_STEP_OFF_COPY,
    SW_STEP_NEEDS_REGISTER, /* the one that holds the CFA or the return address is not known */
    SW_STEP_FAILED,
};

struct sw_stack_copies {
    const struct sw_stack_copy *items;
    size_t count;
};

static inline bool sw_stack_word(struct sw_stack_copies copies, uint64_t address, uint64_t *word)
{
    for (const struct sw_stack_copy *copy = copies.items; copies.count--; copy++) {
        uint64_t offset = address - copy->address;
        if (offset < copy->size && copy->size - offset >= SW_WORD_SIZE) {
            *word = sw_load_word(copy->bytes, offset);
            return true;
        }
    }
    return false;
}

/* `caller` must not be `frame`, and is whole only after SW_STEP_DONE. `cfa` is 0 if unknown. */
enum sw_step sw_unwind_step(const struct sw_unwind_row *row, struct sw_stack_copies copies,
                            const struct sw_registers *frame, struct sw_registers *caller,
                            uint64_t *cfa);
