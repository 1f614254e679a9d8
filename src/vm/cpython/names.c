#include "vm/cpython/names.h"

#include <string.h>

const char *sw_name_last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

bool sw_name_ends_with(const char *name, const char *end)
{
    size_t length = strlen(name);
    return length >= strlen(end) && !strcmp(name + length - strlen(end), end);
}

bool sw_name_is_special(const char *name)
{
    size_t length = strlen(name);
    return length > 4 && !strncmp(name, "__", 2) && !strcmp(name + length - 2, "__");
}

bool sw_place_is_in(struct sw_vm_place place, const char *file, const char *function)
{
    return place.function && sw_name_ends_with(place.function->file, file) &&
           (!function || !strcmp(sw_name_last_part(place.function->name), function));
}
