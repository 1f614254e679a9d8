/* The recorder's side of tap/log_pool.h: moves the logs of launched PyPys into the profile. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#include <sys/types.h>

/* Set the first three members of a zeroed one. */
struct sw_jit_pool {
    struct sw_log_pool *shared;
    uint64_t start_ns;  /* of the recording, on the monotonic clock */
    pid_t only_pid;     /* or 0 for every process's */
    struct sw_map logs; /* the pool's number to the profile's index + 1 */
    SW_VECTOR(struct sw_jit_compilation) compiling; /* by log: the last, which may yet go on */
};

/* It lasts as long as we do. Returns NULL, with errno set, on failure. */
struct sw_log_pool *sw_jit_pool_create(int *fd);

void sw_jit_pool_drain(struct sw_jit_pool *pool, struct sw_profile *profile);

/* Tells the writers to stop, drains it once more, and frees all but the shared memory. */
void sw_jit_pool_close(struct sw_jit_pool *pool, struct sw_profile *profile);
