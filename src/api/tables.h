/* What the Python package needs beyond stackweave.h: a profile as tables of numbers, which ctypes
 * can take in bulk. It is no public interface, and only the package's own library exports it.
 * python/stackweave/_library.py is its other half. */
#pragma once

#include "stackweave.h"

/* Each is rows of 64-bit numbers. A text is an index into the texts. */
enum sw_table {
    SW_TABLE_FACTS,     /* one row: start, length, rate, engine, mode */
    SW_TABLE_FRAMES,    /* name, file, library, line, first line, kind, short file */
    SW_TABLE_STACKS,    /* caller, frame; numbered from 1, as 0 is the empty stack */
    SW_TABLE_PROCESSES, /* pid, parent's pid, command, runtime */
    SW_TABLE_THREADS,   /* process, tid, name */
    SW_TABLE_SPANS,     /* time or -1, duration, count, thread, stack, state */
    SW_TABLE_MEMORY,    /* time, resident bytes, process */
    SW_TABLE_TEXTS,     /* bytes instead, with a NUL after each text */
    SW_TABLE_COUNT,
};

struct sw_tables {
    struct {
        void *bytes;
        size_t size;
    } table[SW_TABLE_COUNT];
};

/* Refuses what stackweave_start would as EINVAL, and touches no file. */
STACKWEAVE_API int sw_package_check(const struct stackweave_options *options,
                                    struct stackweave_error *outcome);

/* Reads a file of any format, as a view with this mode and these stackweave_flags shows it. `mode`
 * may be NULL, and so may `path`, by which side files are found. */
STACKWEAVE_API int sw_package_read(int fd, const char *path, const char *mode, uint64_t flags,
                                   struct sw_tables *tables, struct stackweave_error *outcome);

/* Gives a frame for each address of this process. One that is in no known function has no name. */
STACKWEAVE_API void sw_package_resolve(const uint64_t *addresses, size_t count,
                                       struct sw_tables *tables);

STACKWEAVE_API void sw_package_free(struct sw_tables *tables);
