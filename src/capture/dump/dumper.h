/* Takes a dump of a live process or of a core file. */
#pragma once

#include "profile/dump.h"

struct sw_dump_options {
    pid_t pid;
    const char *core; /* a path, in place of `pid` */
    const char *executable, *libraries;
    bool children;
    bool nonblocking; /* no thread is stopped */
    bool native, internals, source, tasks;
    unsigned detail; /* of variables; 0 for none */
};

/* Adds to an empty dump, which has to be freed either way. What is amiss with one that succeeds is
 * in its `warnings`. The caller has no other threads. */
bool sw_dump_take(const struct sw_dump_options *options, struct sw_dump *dump,
                  struct sw_error *error);
