/* Finds what each sleeping thread waits for, and who has it. */
#pragma once

#include "capture/dump/process_view.h"

/* Fills in each shown thread's `wait`. */
void sw_waits_find(struct sw_process_view *view);
