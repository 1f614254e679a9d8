/* Learns of every new thread and process on the machine for the price of one small read.
 *
 * /proc/loadavg ends with the last id that the kernel gave out, and ids are given out in order. */
#pragma once

#include "os/proc.h"

struct sw_births {
    int fd; /* -1 where the file is absent or emulated */
    pid_t last_id;
    int runnable; /* threads on the machine that run or want to, the caller among them */
};

void sw_births_open(struct sw_births *births);
void sw_births_close(struct sw_births *births);

/* Appends the ids given out since the last call. Returns false if they cannot be told. */
bool sw_births_read(struct sw_births *births, sw_pids *newcomers);
