/* pthread_atfork, for a library that may be loaded into a program that has musl.
 *
 * glibc's is linked statically and calls a function that musl lacks, and musl's loader ends a
 * program over any name that it cannot find. The library must never be unloaded. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

typedef void sw_fork_handler(void);

static inline void sw_at_fork(sw_fork_handler *before, sw_fork_handler *in_child)
{
    /* musl's takes the first three. */
    int (*add)(sw_fork_handler *, sw_fork_handler *, sw_fork_handler *, void *) =
        dlsym(RTLD_DEFAULT, "__register_atfork") ?: dlsym(RTLD_DEFAULT, "pthread_atfork");
    if (add)
        add(before, NULL, in_child, NULL);
}
