/* One binary's unwind rows, made from its call frame information on first use and then cached. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "binary/elf_file.h"
#include "walk/architecture.h"
#include "walk/unwind_step.h"

struct sw_unwind_entry {
    struct sw_unwind_row row;
    bool is_described; /* call frame information covers this code */
    /* What that information covers; without any, the gap between the described neighbours. */
    struct sw_address_range function;
};

/* One of .eh_frame and .debug_frame. */
struct sw_unwind_source {
    bool is_loaded;
    Dwarf_CFI *cfi;
    struct sw_bytes search_table; /* .eh_frame_hdr's, relative to `search_base` */
    uint64_t search_base;
    SW_VECTOR(struct sw_address_range) functions; /* sorted; only without a search table */
};

/* Ready once `file` is set and the rest is zero. */
struct sw_unwind_table {
    struct sw_map by_address, by_content;
    struct sw_arena entries;
    struct sw_elf_file *file;
    struct sw_unwind_source eh_frame, debug_frame;
    Dwarf *dwarf;
};

const struct sw_unwind_entry *sw_unwind_table_load(struct sw_unwind_table *table, uint64_t address);

/* Never NULL. The entry lives as long as the table. */
static inline const struct sw_unwind_entry *sw_unwind_table_at(struct sw_unwind_table *table,
                                                               uint64_t address)
{
    const struct sw_unwind_entry *entry = sw_map_get_pointer(&table->by_address, address);
    return entry ? entry : sw_unwind_table_load(table, address);
}

void sw_unwind_table_free(struct sw_unwind_table *table);
