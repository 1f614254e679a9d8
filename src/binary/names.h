/* Names for the code addresses of one ELF file: symbols, DWARF lines and inlined functions, from
 * the file, its separate debug file or its MiniDebugInfo, demangled.
 *
 * Shares nothing with struct sw_binary, so another thread may use it. Loads on first use, which
 * may wait for a debuginfod server. */
#pragma once

#include "binary/file_view.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sw_names;

struct sw_name {
    const char *function;
    const char *file; /* NULL without line information */
    int line;
    int first_line; /* where the function is declared, or 0 */
    /* Cython's entry to a function. Drop it if the next frame inward has the same `function`. */
    bool is_wrapper;
};

enum {
    SW_INLINE_DEPTH_LIMIT = 64
};

/* Takes `fd` over. `path` is the file's name as the target sees it. Debug files are looked for
 * under `root_fd`, the target's root (borrowed while the names live; -1 for none), then ours.
 * Never NULL: a file that cannot be read has no names. */
struct sw_names *sw_names_open(int fd, const char *path, int root_fd);
/* Takes the view over, and leaves it empty. `path` is NULL for an image from memory. */
struct sw_names *sw_names_open_view(struct sw_file_view *view, const char *path, int root_fd);

void sw_names_close(struct sw_names *names);

/* The function's name from symbols alone, without a suffix such as ".cold" or ".isra.0", or NULL.
 * Takes a link-time address. Texts are valid until the next call on `names`. */
const char *sw_names_symbol(struct sw_names *names, uint64_t address);

/* The function and those inlined into it, outermost first. Returns how many; 0 if it has no name.
 */
size_t sw_names_at(struct sw_names *names, uint64_t address,
                   struct sw_name found[SW_INLINE_DEPTH_LIMIT]);

/* Gives back resident memory that later look-ups can do without. */
void sw_names_trim(struct sw_names *names);
