/* Finds what a stripped binary does not name, from the x86-64 code that uses it.
 *
 * This matches byte patterns and decodes nothing, so callers check what each result points to.
 * Addresses are the file's own. */
#pragma once

#include "binary/binary.h"

enum sw_reference_kind {
    SW_REFERENCE_LOAD,    /* a 64-bit variable is read */
    SW_REFERENCE_STORE,   /* a 32-bit variable is set to a constant */
    SW_REFERENCE_ADDRESS, /* an address is put in a register */
    SW_REFERENCE_CALL,    /* a direct call or tail call */
    SW_REFERENCE_JUMP,    /* a far jump, conditional or not */
};

/* Finds the next reference in `code`, and moves `code->start` past where it begins. */
bool sw_next_reference(const struct sw_binary *binary, struct sw_address_range *code,
                       enum sw_reference_kind kind, uint64_t *target);

static inline bool sw_range_holds(struct sw_address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
