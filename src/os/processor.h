/* Where and how promptly the calling thread runs. */
#pragma once

#include "os/task.h"

#include <sched.h>

struct sw_processors {
    cpu_set_t set;
};

/* How many it may run on. */
int sw_processor_count(void);

/* Moves to the processor that a thread last ran on, which keeps that thread waiting. */
bool sw_processor_join(const struct sw_task *task, struct sw_processors *before);
bool sw_processor_is_shared(const struct sw_task *task);
void sw_processor_leave(const struct sw_processors *before);

/* Joins only on a processor that we were allowed already. */
bool sw_processor_join_if_ours(const struct sw_task *task, struct sw_processors *before);

/* A real-time thread would not give way to us. */
bool sw_processor_can_be_taken(const struct sw_task *task);

/* Asks for exact timers and to be run as soon as we wake; with `priority`, also for a larger share
 * of a busy machine, where that is permitted. */
void sw_processor_be_prompt(bool priority);

/* Asks never to displace a running thread on waking. */
void sw_processor_be_patient(void);
