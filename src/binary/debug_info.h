/* Source lines and inlined functions from a file's DWARF.
 *
 * Units are indexed on opening; a unit's functions and lines, and a function's inlined calls, when
 * an address first falls in them. */
#pragma once

#include "binary/elf_file.h"
#include "binary/names.h"

struct sw_debug_info;

/* `shared` is the file that dwz made, or a closed one. Both must outlive the result, which is NULL
 * if the DWARF cannot be read. */
struct sw_debug_info *sw_debug_info_open(struct sw_elf_file *file, struct sw_elf_file *shared);
void sw_debug_info_close(struct sw_debug_info *info);

/* As sw_names_at, but functions are as the file spells them, or NULL. Returns at least 1. */
size_t sw_debug_info_at(struct sw_debug_info *info, uint64_t address,
                        struct sw_name found[SW_INLINE_DEPTH_LIMIT]);
