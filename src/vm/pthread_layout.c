#include "vm/pthread_layout.h"

#include <string.h>

/* glibc describes the member to debuggers as three numbers: bits, count and offset. */
uint32_t sw_pthread_tid_offset(const struct sw_module *modules, size_t count)
{
    uint32_t numbers[3] = {0};
    for (size_t i = 0; i < count && !numbers[2]; i++) {
        struct sw_binary *binary = modules[i].binary;
        struct sw_address_range range;
        if (!binary || !sw_binary_export(binary, "_thread_db_pthread_tid", &range))
            continue;
        const uint8_t *bytes = sw_binary_bytes(binary, range.start, sizeof numbers);
        if (bytes)
            memcpy(numbers, bytes, sizeof numbers);
    }
    return numbers[2];
}
