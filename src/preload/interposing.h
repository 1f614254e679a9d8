/* What a library needs that stands between a program and its C library, be that glibc or musl. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

#define SW_EXPORTED __attribute__((visibility("default")))

/* The function that ours hides, kept in `*known`. It is looked up on demand, since other libraries'
 * constructors may call us before ours has run. */
static inline void *sw_next_function(const char *name, void *_Atomic *known)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

typedef void sw_fork_handler(void);

/* pthread_atfork. glibc's is linked statically and calls a function that musl lacks, and musl's
 * loader ends a program over any name that it cannot find. The library must never be unloaded. */
static inline void sw_at_fork(sw_fork_handler *before, sw_fork_handler *in_child)
{
    /* musl's takes the first three. */
    int (*add)(sw_fork_handler *, sw_fork_handler *, sw_fork_handler *, void *) =
        dlsym(RTLD_DEFAULT, "__register_atfork") ?: dlsym(RTLD_DEFAULT, "pthread_atfork");
    if (add)
        add(before, NULL, in_child, NULL);
}
