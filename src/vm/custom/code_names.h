/* Names for ranges of generated code. Code is freed and its place used again, so the latest holds.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "vm/vm.h"

enum {
    SW_CODE_RANGE_LIMIT = 512 << 20
};

struct sw_named_code {
    struct sw_vm_function function;
    uint64_t start, size;
    uint64_t serial;
    uint8_t *prologue;  /* its first bytes, once they have been read */
    bool is_raw;        /* its name is still as a perf map has it */
    bool is_trampoline; /* CPython's, which only repeats the Python frame that follows */
};

/* A zeroed one is empty. */
struct sw_code_names {
    struct sw_map cells;
    struct sw_arena arena;
    uint64_t count, text_size;
};

/* With no `file`, the name is a perf map's, which may hold one. Ignores a range above the limit,
 * and all that comes after 4 million names or 512 MiB of them. */
void sw_code_names_add(struct sw_code_names *names, uint64_t start, uint64_t size, const char *name,
                       const char *file, int line);

/* Stays where it is until they are freed. */
struct sw_named_code *sw_code_names_find(struct sw_code_names *names, uint64_t address);

void sw_code_names_free(struct sw_code_names *names);
