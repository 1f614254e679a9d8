/* Inflates an ELF file's DWARF sections, and hands them to libdw. */
#pragma once

#include "binary/elf_file.h"

/* libdw inflates every debug section that it sees, so it is shown only the `wanted` ones: names
 * without ".debug_", then NULL. Call it at most once for a file. Returns NULL on failure. */
Dwarf *sw_elf_begin_dwarf(struct sw_elf_file *file, const char *const *wanted);

/* A section by its name without ".debug_". It is inflated only after sw_elf_begin_dwarf. */
struct sw_bytes sw_elf_debug_section(const struct sw_elf_file *file, const char *stem);
