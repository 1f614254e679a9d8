/* The library of a frame in the kernel, which marks it in every format that keeps libraries. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define SW_KERNEL_LIBRARY "[kernel]"
#define SW_KERNEL_MODULE_START "[kernel." /* as in "[kernel.ext4]" */

static inline bool sw_library_is_kernel(const char *library)
{
    return strcmp(library, SW_KERNEL_LIBRARY) == 0 ||
           strncmp(library, SW_KERNEL_MODULE_START, strlen(SW_KERNEL_MODULE_START)) == 0;
}
