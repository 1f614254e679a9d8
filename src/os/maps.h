/* A process's memory mappings, and the files behind them. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sw_mapping {
    uint64_t start, end, file_offset;
    uint64_t inode; /* 0 where there is no file */
    dev_t device;
    bool executable;
    const char *path; /* as the process sees it, less " (deleted)"; or "[vdso]", "" and so on */
};

struct sw_maps {
    SW_VECTOR(struct sw_mapping) mappings; /* by address */
    char *text;
};

/* Sets errno on failure. A process that has ended has no mappings. */
bool sw_maps_read(struct sw_maps *maps, pid_t pid);
void sw_maps_free(struct sw_maps *maps);

const struct sw_mapping *sw_maps_find(const struct sw_maps *maps, uint64_t address);

/* Opens the mapped file, through the process's own mounts, or returns -1. Opens nothing but a
 * regular file. It may be another file that now has the same name, so check its content. */
int sw_mapping_open(pid_t pid, const struct sw_mapping *mapping);
