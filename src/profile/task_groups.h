/* The asyncio tasks of one loop at one moment. Holds nothing that needs freeing. */
#pragma once

#include <stddef.h>

struct sw_task_groups {
    size_t count;
};
