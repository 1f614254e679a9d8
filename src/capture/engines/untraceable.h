/* Tells when merely being traced, for however short a time, could harm a thread or its process. */
#pragma once

#include "capture/intake.h"

/* The intake holds the thread's frames. */
bool sw_thread_is_untraceable(const struct sw_intake *intake, struct sw_thread *thread);
