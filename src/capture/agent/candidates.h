/* Watches processes that are not Python, or not yet, for an interpreter to appear in them.
 *
 * Most processes never get one, so it keeps nothing of them open, and looks less often as they age.
 * A process that has not run, or has loaded no code, costs one or two system calls a look. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "os/proc.h"

/* A zeroed one is ready. */
struct sw_candidates {
    struct sw_map by_pid;
    struct sw_map verdicts; /* on binaries: whether each holds an interpreter */
    uint64_t next_look_ns;
    uint64_t admitted, refused; /* Pythons; the caller counts the first */
};

/* Starts afresh on a process, which is first looked at in the next round. */
void sw_candidates_add(struct sw_candidates *candidates, pid_t pid, uint64_t now_ns);
void sw_candidates_remove(struct sw_candidates *candidates, pid_t pid);

static inline bool sw_candidates_knows(const struct sw_candidates *candidates, pid_t pid)
{
    return sw_map_get(&candidates->by_pid, pid);
}

/* Appends those that have an interpreter now. They are watched until they are removed, and found
 * again if they load more code, or while they are young. `warning` is set for one that is refused.
 */
void sw_candidates_look(struct sw_candidates *candidates, uint64_t now_ns, sw_pids *found,
                        struct sw_error *warning);

void sw_candidates_free(struct sw_candidates *candidates);
