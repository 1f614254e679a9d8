/* One interface to a target's memory. Every address is untrusted, and a bad one is only an error.
 */
#pragma once

#include "walk/reader.h"

#include <sys/types.h>

struct sw_memory_range {
    uint64_t address;
    void *buffer;
    size_t size;
    size_t copied; /* set by the read: how many leading bytes were readable */
};

struct sw_memory;

/* Copies the ranges in order, in as few system calls as it can; a bad one spoils no other. */
typedef void sw_range_reader(struct sw_memory *memory, struct sw_memory_range *ranges,
                             size_t count);

struct sw_memory {
    struct sw_reader reader;
    sw_range_reader *read_ranges;
    pid_t pid;    /* 0 for a core file */
    void *source; /* for those that are not simply a process's */
};

/* The memory of a live process, which may be ours. Holds nothing that needs freeing. */
struct sw_memory sw_memory_of_process(pid_t pid);

/* Any other kind. */
struct sw_memory sw_memory_of(sw_range_reader *read_ranges, pid_t pid, void *source);

static inline void sw_memory_read_ranges(struct sw_memory *memory, struct sw_memory_range *ranges,
                                         size_t count)
{
    memory->read_ranges(memory, ranges, count);
}
