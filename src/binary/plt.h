/* Tells which symbol a stub of the procedure linkage table jumps to. */
#pragma once

#include "binary/elf_file.h"

/* Of the stub that starts at `address`; NULL if none does. */
const char *sw_plt_target(const struct sw_elf_file *file, const struct sw_elf_dynamic *dynamic,
                          uint64_t address);

/* The same for an address anywhere in a stub, which takes the file's section headers. */
const char *sw_plt_target_around(const struct sw_elf_file *file, uint64_t address);
