/* Finds the files that hold a binary's symbols and DWARF when it does not hold them itself.
 *
 * Every path comes from an untrusted file: only regular files are opened, and a debug file is used
 * only if its build id or checksum matches. */
#pragma once

#include "binary/elf_file.h"

/* By build id, then by .gnu_debuglink, then from debuginfod. `path` is that of `file`. */
bool sw_debug_file_open(struct sw_elf_file *debug, const struct sw_elf_file *file, const char *path,
                        int root_fd, char **debug_path);

/* The file into which dwz has moved what several debug files share. */
bool sw_debug_file_open_shared(struct sw_elf_file *shared, const struct sw_elf_file *file,
                               const char *path, int root_fd);

/* MiniDebugInfo: a compressed symbol table inside the file. */
bool sw_debug_file_open_embedded(struct sw_elf_file *embedded, const struct sw_elf_file *file);
