/* The functions of a Mach-O file: of 32 or 64 bits, either byte order, thin or universal. */
#pragma once

#include "base/cursor.h"
#include "binary/functions.h"

bool sw_macho_sniff(struct sw_bytes file);

/* A function's size is the distance to the next one, or to the end of its section. */
bool sw_macho_functions(struct sw_functions *functions, struct sw_bytes file,
                        const char *architecture, struct sw_error *error);
