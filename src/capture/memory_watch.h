/* Reads each process's resident size at every tick at which it has run, and charges each rise to
 * the threads that took page faults meanwhile, at the stacks where they were sampled. */
#pragma once

#include "capture/family.h"
#include "capture/intake.h"

struct sw_memory_watch *sw_memory_watch_open(struct sw_family *family, struct sw_intake *intake);

/* Before the family is closed. */
void sw_memory_watch_close(struct sw_memory_watch *watch);

/* A thread was sampled while it ran. `places` is NULL if its stack was not taken. */
void sw_memory_watch_note(struct sw_memory_watch *watch, const struct sw_thread *thread,
                          const sw_places *places);

/* After the tick's samples. */
void sw_memory_watch_tick(struct sw_memory_watch *watch);

/* What happens from now until the next tick is charged to nobody. */
void sw_memory_watch_interrupt(struct sw_memory_watch *watch);
