/* Finds the program and the libraries of a core file, which leaves their code out.
 *
 * A file is used only if its build id is the one in the core, or failing that its segments. */
#pragma once

#include "binary/core_file.h"

struct sw_core_hints {
    const char *core_path;
    const char *executable; /* or NULL */
    const char *folders;    /* with colons between; or NULL */
};

struct sw_lost_binary {
    const char *path;
    bool has_changed; /* another file has its name */
};

struct sw_core_binaries {
    SW_VECTOR(struct sw_lost_binary) lost;
    struct sw_strings paths;
};

/* Gives the core those that it finds, and fills `maps` with the paths that they have here, which
 * last until the zeroed `binaries` are freed. Fails if the executable named is the wrong one. */
bool sw_core_binaries_find(struct sw_core_binaries *binaries, struct sw_core *core,
                           const struct sw_core_hints *hints, struct sw_maps *maps,
                           struct sw_error *error);
void sw_core_binaries_free(struct sw_core_binaries *binaries);
