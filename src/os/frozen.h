/* A live process's memory as it was at one moment.
 *
 * It keeps every page that is read through it, and can fetch them all again at once. So a long walk
 * is rehearsed while the process runs, its pages are renewed while that stands still, and it is
 * made again afterwards at leisure. A page that the rehearsal did not read is as it is then. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "os/memory.h"

struct sw_frozen {
    struct sw_memory live;
    SW_VECTOR(struct sw_memory_range) pages;
    struct sw_map index;
};

/* Set `live` in a zeroed one. It must stay where it is while the result is used. */
struct sw_memory sw_frozen_memory(struct sw_frozen *frozen);

void sw_frozen_renew(struct sw_frozen *frozen);
void sw_frozen_free(struct sw_frozen *frozen);
