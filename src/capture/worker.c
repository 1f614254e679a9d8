#include "capture/worker.h"

#include "os/processor.h"

#include <errno.h>

/* Being woken without work means that it is time to end. */
static void *run(void *argument)
{
    struct sw_worker *worker = argument;
    sw_processor_be_patient();
    if (worker->prepare)
        worker->prepare(worker->owner);
    for (;;) {
        while (sem_wait(&worker->call) < 0)
            ;
        if (!worker->is_busy)
            return NULL;
        worker->work(worker->owner);
        worker->is_busy = false;
    }
}

bool sw_worker_start(struct sw_worker *worker, struct sw_error *error)
{
    sem_init(&worker->call, 0, 0);
    int failure = pthread_create(&worker->thread, NULL, run, worker);
    if (!failure)
        return true;
    sem_destroy(&worker->call);
    errno = failure;
    return sw_fail_errno(error, "cannot start a thread");
}

void sw_worker_submit(struct sw_worker *worker)
{
    worker->is_busy = true;
    sem_post(&worker->call);
}

void sw_worker_stop(struct sw_worker *worker)
{
    sem_post(&worker->call);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->call);
}
