/* Follows the JIT logs that PyPys write to files of their own, as under JITLOG=FILE. That is the
 * only log to be had of a process that was running already. */
#pragma once

#include "profile/profile.h"

#include <sys/types.h>

struct sw_jit_file {
    int fd;
    dev_t device;
    ino_t inode;
    size_t log;       /* an index in the profile */
    uint64_t read_ns; /* when it was last read to its end */
};

/* A zeroed one is ready. */
struct sw_jit_files {
    SW_VECTOR(struct sw_jit_file) all;
    uint64_t search_ns; /* when the next search is due */
};

/* Looks among the open files of the profile's PyPys, and adds what their logs have gained. */
void sw_jit_files_read(struct sw_jit_files *files, struct sw_profile *profile, uint64_t now_ns);
void sw_jit_files_free(struct sw_jit_files *files);
