/* Names a binary's static variables, from its own symbol tables. */
#pragma once

#include "binary/binary.h"

/* The variable that covers an address of the file, as the file spells it, and how far into it the
 * address is; or NULL. Searches the tables, which is slow. The name lasts as long as the binary. */
const char *sw_binary_variable(const struct sw_binary *binary, uint64_t address, uint64_t *offset);
