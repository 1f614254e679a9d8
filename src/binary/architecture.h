/* What this layer must know about an instruction set. One file implements it for each.
 *
 * Code is matched by patterns, not decoded, so every answer is evidence to be checked. */
#pragma once

#include "base/cursor.h"
#include "binary/binary.h"
#include "walk/registers.h"

#include <elf.h>

#define SW_ARCHITECTURE_NAME "x86-64"

enum {
    SW_ELF_MACHINE = EM_X86_64,
    SW_ELF_RELATIVE_RELOCATION = R_X86_64_RELATIVE,
    SW_CALL_SIZE_LIMIT = 7,
    SW_FRAME_RECORD_SIZE = 16, /* the saved frame pointer and the return address */
};

extern const uint8_t sw_dwarf_register_numbers[SW_REGISTER_COUNT];

enum sw_call_kind {
    SW_CALL_NONE,
    SW_CALL_DIRECT,
    SW_CALL_INDIRECT,
};

/* The call with which `code` ends, at address `end`. Sets `target` for a direct one. */
enum sw_call_kind sw_machine_last_call(struct sw_bytes code, uint64_t end, uint64_t *target);

bool sw_machine_ends_in_system_call(struct sw_bytes code);

/* Whether `code`, at `address`, holds a direct jump into `target`. */
bool sw_machine_jumps_into(struct sw_bytes code, uint64_t address, struct sw_address_range target);

/* The table slot through which the PLT stub at the start of `code` jumps, or 0. */
uint64_t sw_machine_stub_slot(struct sw_bytes code, uint64_t address);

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
