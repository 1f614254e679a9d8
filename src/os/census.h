/* Learns of every new thread and process on the machine for the price of one small read.
 *
 * /proc/loadavg ends with the last id that the kernel gave out, and ids are given out in order. */
#pragma once

#include "os/proc.h"

struct sw_census {
    int fd; /* -1 where the file is absent or emulated */
    pid_t last_id;
    int runnable; /* threads on the machine that run or want to, the caller among them */
};

void sw_census_open(struct sw_census *census);
void sw_census_close(struct sw_census *census);

/* Appends the ids given out since the last call. Returns false if they cannot be told. */
bool sw_census_take(struct sw_census *census, sw_pids *newcomers);
