/* Finds what a stripped binary does not name, from the code that uses it.
 *
 * This matches byte patterns and decodes nothing, so callers check what each result points to.
 * Addresses are the file's own. */
#pragma once

#include "binary/binary.h"

/* Finds the next reference in `code`, and moves `code->start` past where it begins. */
bool sw_reference_next(const struct sw_binary *binary, struct sw_address_range *code,
                       enum sw_reference_kind kind, uint64_t *target);
