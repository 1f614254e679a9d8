/* Records the asyncio tasks of a family of processes: where they wait, and the steps that stall.
 *
 * A process is surveyed only if a loop of it may have run. Surveys fall at times of their own, not
 * after each step, or they would see a loop's busy moments more often than its quiet ones. */
#pragma once

#include "capture/family.h"

struct sw_task_watch;

struct sw_task_watch *sw_task_watch_open(struct sw_family *family, struct sw_error *error);

/* At the end of each tick, once the threads have been sampled. */
void sw_task_watch_tick(struct sw_task_watch *watch);

/* Between ticks: sends what has been counted. The second is for a gap in the recording. */
void sw_task_watch_flush(struct sw_task_watch *watch);
void sw_task_watch_interrupt(struct sw_task_watch *watch);

/* Sends the rest. Call it before the family is closed. */
void sw_task_watch_close(struct sw_task_watch *watch);
