/* Lists the functions of ELF and Mach-O files, of any word size and byte order. All are untrusted.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdint.h>

struct sw_function {
    uint64_t address;
    uint64_t size;      /* 0 if the file does not say */
    const char *name;   /* as the file spells it, less a symbol version; need not be printable */
    const char *object; /* the file's path */
    bool is_local;
};

/* A zeroed list is empty. */
struct sw_functions {
    SW_VECTOR(struct sw_function) items;
    SW_VECTOR(const char *) remarks; /* what the list leaves out, and why */
    struct sw_arena texts;
    const char *object;   /* of the functions that are being added */
    uint64_t bias;        /* likewise; it is added to their addresses */
    uint64_t name_bytes;  /* that their file may still take up */
    bool has_underscores; /* one before each name, as Mach-O has */
};

/* `architecture` chooses among the slices of a universal file; NULL takes this machine's, or else
 * the first. Addresses are the file's own. */
bool sw_functions_of_file(struct sw_functions *functions, const char *path,
                          const char *architecture, struct sw_error *error);

/* Sorts by address, and of the names for one address keeps the most public. */
void sw_functions_finish(struct sw_functions *functions);

/* Gives each the name that a profile would show. */
void sw_functions_demangle(struct sw_functions *functions);

void sw_functions_free(struct sw_functions *functions);

/* The rest is for the readers. */
void sw_functions_begin_object(struct sw_functions *functions, const char *path, uint64_t bias);

/* Says how much text the names that follow are taken from, which bounds the copies of them. */
void sw_functions_expect_names(struct sw_functions *functions, size_t size);

/* Reads at most `name_limit` bytes of the name. Fails if the names overlap absurdly. */
bool sw_functions_add(struct sw_functions *functions, struct sw_function function,
                      size_t name_limit, struct sw_error *error);

void sw_functions_remark(struct sw_functions *functions, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
