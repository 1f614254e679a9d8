/* Files that are easily taken for a profile that we read, and what to do with each instead. */
#pragma once

#include "base/cursor.h"

/* What completes "this is ...", for a file that starts so and that no format knows; or NULL. */
const char *sw_relative_describe(struct sw_bytes start);
