/* What a thread of a dump waits for, and who has it. Holds nothing that needs freeing. */
#pragma once

#include <stdint.h>

struct sw_wait {
    uint64_t address; /* of the lock, or 0 */
};
