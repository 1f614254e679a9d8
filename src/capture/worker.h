/* A thread that does slow jobs for the sampling thread, one at a time, so that no sample waits. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

/* Set the first three members of a zeroed one, which must not move once it has started. */
struct sw_worker {
    void *owner;
    void (*prepare)(void *owner); /* optional: the first thing that the thread does */
    void (*work)(void *owner);
    atomic_bool is_busy; /* meanwhile, all that the job uses is the worker's */
    pthread_t thread;
    sem_t call;
};

bool sw_worker_start(struct sw_worker *worker, struct sw_error *error);

/* Has one that is not busy call `work` once. */
void sw_worker_submit(struct sw_worker *worker);

/* Lets it finish its job first. */
void sw_worker_stop(struct sw_worker *worker);
