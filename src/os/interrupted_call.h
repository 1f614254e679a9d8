/* The system call that a thread was in when it stopped, and how to make it go on. */
#pragma once

#include "os/tracer.h"
#include "walk/reader.h"

/* Sets the stop's `call` and `was_asleep`. Some architectures have to look at the thread's code. */
void sw_interrupted_call_find(struct sw_stop *stop, struct sw_reader *memory);

/* Some calls fail with EINTR after any stop. This makes them start again instead, unless a handler
 * runs, which is when they would have failed anyway. */
void sw_interrupted_call_resume(struct sw_stop *stop);
