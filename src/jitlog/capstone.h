/* The capstone disassembler, version 4 or 5. It is loaded on first use, so that nothing else waits
 * for it or needs it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct sw_capstone;

/* `machine` is as `uname -m` has it. NULL if capstone is missing or does not know it. */
struct sw_capstone *sw_capstone_open(const char *machine, bool is_32_bit, struct sw_error *error);

/* Decodes the instruction that `code` starts with, and returns its size. What is none becomes the
 * least that could be one, as `.byte`. */
size_t sw_capstone_decode(struct sw_capstone *capstone, struct sw_bytes code, uint64_t address,
                          char *text, size_t room);

void sw_capstone_close(struct sw_capstone *capstone);

bool sw_machine_is_x86(const char *machine);
