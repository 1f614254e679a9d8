/* Adds up, for one process, the time that its tasks spend on each await chain.
 *
 * A survey counts until the next one, so tasks that do not move cost nothing but one span for each
 * of their chains at each flush. */
#pragma once

#include "capture/process.h"
#include "capture/tasks/task_sorting.h"

struct sw_tallied_chain {
    uint64_t key;
    uint32_t thread;
    uint32_t tasks; /* that are on it now */
    uint64_t samples, duration_ns;
    sw_places places;
};

/* A zeroed one is empty. */
struct sw_task_tally {
    SW_VECTOR(struct sw_tallied_chain) chains;
    struct sw_map by_key; /* index + 1 */
    struct sw_moment counted;
    uint64_t start_ns; /* of what has not been sent */
};

/* Counts the tasks as they are, up to a moment. */
void sw_task_tally_advance(struct sw_task_tally *tally, struct sw_moment to);

/* From the moment that has been counted on, the tasks are these. */
void sw_task_tally_set(struct sw_task_tally *tally, struct sw_process *process,
                       const struct sw_task_sorting *sorting);

void sw_task_tally_flush(struct sw_task_tally *tally, struct sw_session *session);
void sw_task_tally_free(struct sw_task_tally *tally);
