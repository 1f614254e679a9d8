/* An ELF core file, as the kernel and gdb write it: threads, mappings and memory.
 *
 * Memory is read as it is asked for, so a core's size costs nothing. The file is untrusted. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "os/maps.h"
#include "os/memory.h"

#include <signal.h>
#include <sys/user.h>

struct sw_core_thread {
    pid_t tid;
    struct user_regs_struct registers;
};

/* A mapping, or the part of one that the core describes. */
struct sw_core_area {
    uint64_t start, end;
    uint64_t offset, stored; /* where its first so many bytes are in the core */
    uint32_t flags;          /* PF_X and the like; 0 if the core does not say */
    uint32_t path;           /* in `paths`; 0 unless it maps a file */
    uint64_t file_offset;
};

struct sw_core {
    int fd;
    uint64_t size, whole_size; /* the second is larger if it is cut off */
    pid_t pid, parent_pid;
    char command[1024];
    siginfo_t signal; /* that ended it, or zeros */
    const char *signal_name;
    uint64_t entry, vdso, random;             /* addresses that the kernel gave the program */
    SW_VECTOR(struct sw_core_thread) threads; /* by id, after the one that took the signal */
    SW_VECTOR(struct sw_core_area) areas;     /* by address */
    struct sw_strings paths;
    /* For each path, from 0: an open file that has what the core leaves out, or -1. The core closes
     * those that the caller puts there. */
    SW_VECTOR(int) files;
};

/* Close it either way. */
bool sw_core_open(struct sw_core *core, const char *path, struct sw_error *error);
void sw_core_close(struct sw_core *core);

const struct sw_core_area *sw_core_area(const struct sw_core *core, uint64_t address);

/* The core must stay where it is while the result is used. */
struct sw_memory sw_core_memory(struct sw_core *core);
