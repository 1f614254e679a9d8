/* What the name of a process's runtime, such as "CPython 3.14.0 free-threaded", says of it. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define SW_PYPY_RUNTIME "PyPy"

static inline bool sw_runtime_is_pypy(const char *runtime)
{
    return strncmp(runtime, SW_PYPY_RUNTIME, strlen(SW_PYPY_RUNTIME)) == 0;
}

static inline bool sw_runtime_is_free_threaded(const char *runtime)
{
    return strstr(runtime, "free-threaded") != NULL;
}
