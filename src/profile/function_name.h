/* What the name of a C function says by itself. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A function without a symbol is called by its offset in its library. */
static inline bool sw_name_is_address(const char *name)
{
    return strncmp(name, "0x", 2) == 0;
}

/* Whether `name` is `function`, its Argument Clinic body, or a piece that a compiler split off. */
static inline bool sw_name_is_part_of(const char *name, const char *function)
{
    size_t length = strlen(function);
    return strncmp(name, function, length) == 0 &&
           (!name[length] || name[length] == '.' || strcmp(name + length, "_impl") == 0);
}
