/* What is particular to one POST. It holds no secret, so it may lie on the disk. */
#pragma once

#include "base/cursor.h"

struct sw_request {
    const char *query; /* encoded, or empty */
    struct sw_bytes body;
};
