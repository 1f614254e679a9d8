/* Keeps a SIGSTOP to us from freezing a thread that we hold at that moment.
 *
 * That signal cannot be caught, so a small process of its own watches for it. It continues us, and
 * we stop ourselves again as soon as we have let go. It ends when we do, however that is. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct sw_sentinel_words {
    atomic_bool holding;
    atomic_bool owe_stop; /* we were stopped, and were continued only to let go */
    atomic_uint used_ms;  /* the sentinel's own processor time */
};

struct sw_sentinel {
    struct sw_sentinel_words *shared; /* NULL if there is no sentinel, which is no error */
    int lifeline_fd;
};

/* Forks, so call it before starting threads. */
void sw_sentinel_start(struct sw_sentinel *sentinel);
void sw_sentinel_end(struct sw_sentinel *sentinel);

/* Before taking hold of a thread. Returns false if we have to let go of the others first. */
bool sw_sentinel_hold(struct sw_sentinel *sentinel);

/* Once no thread is held. Does not return until we are continued, if a stop is owed. */
void sw_sentinel_all_released(struct sw_sentinel *sentinel);
