/* A sorted index of the functions in symbol tables, and the tidying of their names. */
#pragma once

#include "binary/elf_file.h"

struct sw_symbol {
    uint64_t start;
    uint32_t size;
    uint8_t binding;
    bool is_open_ended; /* it has no size of its own, and runs to the next symbol */
    const char *name;   /* in the file, which must stay open */
};

/* A zeroed index is empty. */
struct sw_symbols {
    SW_VECTOR(struct sw_symbol) sorted;
};

void sw_symbols_add(struct sw_symbols *symbols, const struct sw_elf_file *file,
                    uint32_t section_type);

/* Call it once, after the last table has been added. */
void sw_symbols_sort(struct sw_symbols *symbols);

/* The most public name of the function that covers `address`, as the file spells it, or NULL. */
const char *sw_symbols_at(const struct sw_symbols *symbols, uint64_t address);

/* Lower is more public: read before __libc_read, free before its obsolete alias cfree. */
uint64_t sw_symbol_obscurity(const struct sw_symbol *symbol);

void sw_symbols_free(struct sw_symbols *symbols);

enum {
    SW_NAME_SIZE = 1024, /* a longer name is cut, and ends in "..." */
};

/* Demangles, and leaves out parameters, a symbol version and the suffix of a compiler's clone. */
void sw_symbol_tidy(const char *raw, char tidy[SW_NAME_SIZE]);
