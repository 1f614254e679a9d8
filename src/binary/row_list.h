/* All of a binary's unwind rows at once, for an unwinder that cannot wait for them to be made. */
#pragma once

#include "binary/unwind_table.h"

/* The entry holds from `address` up to that of the next call. */
typedef void sw_row_visitor(void *context, uint64_t address, const struct sw_unwind_entry *entry);

/* Goes through `code` in order. Addresses are the file's own. */
void sw_binary_each_row(struct sw_binary *binary, struct sw_address_range code,
                        sw_row_visitor *visit, void *context);
