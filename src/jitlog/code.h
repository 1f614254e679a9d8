/* Machine code, as first written or as of a later position in the log, and its disassembly.
 *
 * The log has no patches, only the stitches that caused them, so they are made again here. That is
 * done for x86; elsewhere the bytes stay as written. capstone is loaded on first use. */
#pragma once

#include "base/error.h"
#include "jitlog/forest.h"

struct sw_jit_instruction {
    uint64_t address;
    uint32_t op; /* of `asm` */
    uint8_t size, bytes[16];
    bool is_patched;             /* its bytes differ from those first written */
    bool is_stub;                /* it lies after the last operation, where failed guards leave */
    struct sw_jit_site leads_to; /* for a jump or a call that reaches a trace's start or a label */
    char text[112];              /* "jne 0x7f01c2a0" */
};

struct sw_jit_listing {
    SW_VECTOR(struct sw_jit_instruction) instructions;
};

/* Appends a trace's instructions. One whose callers are redirected begins with the jump that was
 * written over its prologue. Fails if capstone is missing or does not know the machine. */
bool sw_jit_disassemble(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace,
                        uint64_t position, struct sw_jit_listing *listing, struct sw_error *error);

/* Finds that out beforehand. */
bool sw_jit_can_disassemble(const struct sw_jit_forest *forest, struct sw_error *error);
