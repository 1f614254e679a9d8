#include "capture/tasks/surveyor.h"

#include "os/clock.h"
#include "os/processor.h"

#include <errno.h>

/* Being woken without work means that it is time to end. */
static void *run(void *argument)
{
    struct sw_surveyor *surveyor = argument;
    sw_processor_be_patient();
    for (;;) {
        while (sem_wait(&surveyor->work) < 0)
            ;
        if (!surveyor->is_busy)
            return NULL;
        uint64_t start_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID);
        SW_VECTOR_EACH (item, &surveyor->orders) {
            struct sw_survey_order *order = *item;
            order->survey = order->tasks->survey(order->reader);
            sw_task_sort(&order->sorting, order->survey, true);
        }
        surveyor->cost_ns = sw_clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        surveyor->is_busy = false;
    }
}

bool sw_surveyor_start(struct sw_surveyor *surveyor, struct sw_error *error)
{
    sem_init(&surveyor->work, 0, 0);
    errno = pthread_create(&surveyor->thread, NULL, run, surveyor);
    return !errno || sw_fail_errno(error, "cannot start a thread");
}

void sw_surveyor_submit(struct sw_surveyor *surveyor)
{
    surveyor->is_busy = true;
    sem_post(&surveyor->work);
}

void sw_surveyor_stop(struct sw_surveyor *surveyor)
{
    sem_post(&surveyor->work);
    pthread_join(surveyor->thread, NULL);
    sem_destroy(&surveyor->work);
}
