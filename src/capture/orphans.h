/* Decides whether a process whose parent ended before we saw either belongs to the family.
 *
 * Becoming their reaper would be exact, but would change what getppid tells them. */
#pragma once

#include "base/map.h"
#include "os/proc.h"

/* A zeroed one is ready. */
struct sw_orphans {
    struct sw_map reaped; /* by process: the page faults of its ended children, plus one */
    uint64_t loss_tick;   /* when a process of the family was last seen to have ended */
};

void sw_orphans_note_arrival(struct sw_orphans *orphans, pid_t pid);
void sw_orphans_note_loss(struct sw_orphans *orphans, pid_t pid, uint64_t tick);

enum sw_kinship {
    SW_KINSHIP_NONE,
    SW_KINSHIP_UNPROVEN, /* ask again in a moment */
    SW_KINSHIP_DESCENDANT,
};

/* For a process that is new, and whose parent is none of `processes`. If it descends from one of
 * them, that one becomes its `parent`. */
enum sw_kinship sw_orphans_judge(struct sw_orphans *orphans, const struct sw_map *processes,
                                 struct sw_proc_status *newcomer, uint64_t tick);

void sw_orphans_free(struct sw_orphans *orphans);
