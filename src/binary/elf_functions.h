/* The functions of an ELF file, from the same tables that name a recording's frames. */
#pragma once

#include "binary/elf_file.h"
#include "binary/functions.h"

/* `path` and `root_fd` lead to its debug file, as for binary/debug_file.h. */
bool sw_elf_functions(struct sw_functions *functions, const struct sw_elf_file *file,
                      const char *path, int root_fd, struct sw_error *error);
