/* What must be known about machine code. A file in walk/arch implements it for each family.
 *
 * Code is matched by patterns, not decoded, so every answer is evidence to be checked. */
#pragma once

#include "base/cursor.h"
#include "walk/unwind_step.h"

enum {
    SW_FRAME_RECORD_SIZE = 2 * SW_WORD_SIZE, /* the saved frame pointer and the return address */
};

struct sw_address_range {
    uint64_t start, end;
};

static inline bool sw_range_holds(struct sw_address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct sw_machine_code {
    struct sw_bytes bytes;
    uint64_t address;
    uint64_t offset_table; /* from which 32-bit x86 code that can be moved reckons addresses */
};

extern const uint8_t sw_dwarf_register_numbers[SW_REGISTER_COUNT];

/* How to leave a function at its first instruction, and the code that a handler returns to. */
struct sw_unwind_row sw_machine_entry_row(void);
struct sw_unwind_row sw_machine_signal_row(void);

enum sw_call_kind {
    SW_CALL_NONE,
    SW_CALL_DIRECT,
    SW_CALL_INDIRECT,
};

/* The call with which `code` ends, at address `end`. Sets `target` for a direct one. */
enum sw_call_kind sw_machine_last_call(struct sw_bytes code, uint64_t end, uint64_t *target);

enum sw_reference_kind {
    SW_REFERENCE_LOAD,    /* a variable of a pointer's size is read */
    SW_REFERENCE_STORE,   /* a 32-bit variable is set to a constant */
    SW_REFERENCE_ADDRESS, /* an address is put in a register */
    SW_REFERENCE_CALL,    /* a direct call or tail call */
    SW_REFERENCE_JUMP,    /* a far jump, conditional or not */
};

/* Finds the first reference from `*position` on, and sets that to where it begins. */
bool sw_machine_next_reference(const struct sw_machine_code *code, size_t *position,
                               enum sw_reference_kind kind, uint64_t *target);

/* Whether `code`, at `address`, holds a direct jump into `target`. */
bool sw_machine_jumps_into(struct sw_bytes code, uint64_t address, struct sw_address_range target);

/* The table slot through which the PLT stub at the start of `code` jumps, or 0. */
uint64_t sw_machine_stub_slot(const struct sw_machine_code *code);

/* How far a function that keeps a frame pointer lowers sp, besides pushing registers. */
struct sw_frame_shape {
    uint32_t locals_size;
    bool is_fixed; /* no alloca and no realignment */
};

struct sw_frame_shape sw_machine_frame_shape(struct sw_bytes function);

/* Where an epilogue expects the return address: at register `base` + `offset`. */
struct sw_epilogue {
    enum sw_register base;
    uint32_t offset;
};

/* Finds the first epilogue that frees a frame. Returns how far into `code` it ends, or 0. */
size_t sw_machine_next_epilogue(struct sw_bytes code, struct sw_epilogue *epilogue);

/* An epilogue, and the addresses from which it is the next one. */
struct sw_known_epilogue {
    struct sw_address_range range;
    struct sw_epilogue epilogue;
};
