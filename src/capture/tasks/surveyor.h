/* A thread that surveys tasks, so that however many there are, no sample waits for them. */
#pragma once

#include "capture/tasks/task_sorting.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

struct sw_survey_order {
    const struct sw_vm_tasks *tasks;
    struct sw_task_reader *reader;
    const struct sw_vm_survey *survey; /* the results */
    struct sw_task_sorting sorting;
};

/* While it is busy, the orders and all that they point to are the surveyor's. */
struct sw_surveyor {
    pthread_t thread;
    sem_t work;
    atomic_bool is_busy;
    SW_VECTOR(struct sw_survey_order *) orders;
    uint64_t cost_ns; /* in CPU time, of the last orders */
};

/* For a zeroed one, which must not move afterwards. */
bool sw_surveyor_start(struct sw_surveyor *surveyor, struct sw_error *error);
void sw_surveyor_submit(struct sw_surveyor *surveyor);

/* Lets it finish its orders, which stay for the caller to free. */
void sw_surveyor_stop(struct sw_surveyor *surveyor);
