/* Lists the asyncio tasks of a process for a dump. A live one need not be held meanwhile. */
#pragma once

#include "capture/dump/process_view.h"

/* Fills in each shown thread's `tasks`. Fails, saying why, if there is no loop, or if some or
 * all of its tasks cannot be read. */
bool sw_task_dump_fill(struct sw_process_view *view, struct sw_error *error);
