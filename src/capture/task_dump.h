/* Lists the asyncio tasks of a process that stands still. */
#pragma once

#include "capture/still.h"

/* Fills in each shown thread's `tasks`. Fails, saying why, if this VM's cannot be read. */
bool sw_task_dump_fill(struct sw_still *still, struct sw_error *error);
