/* One thread of a Gecko profile, which has tables of its own for stacks, frames and strings. */
#pragma once

#include "format/timeline.h"

enum sw_gecko_category {
    SW_GECKO_OTHER,
    SW_GECKO_OWN,
    SW_GECKO_LIBRARY,
    SW_GECKO_NATIVE,
    SW_GECKO_COLLECTOR,
    SW_GECKO_KERNEL,
    SW_GECKO_COMPILED,
    SW_GECKO_CATEGORY_COUNT,
};

/* The format has no weights, so a profile with too many samples is thinned to one in `one_in`. */
struct sw_gecko_thinning {
    uint64_t one_in, passed;
};

void sw_gecko_write_thread(const struct sw_export *export, const struct sw_track *track,
                           bool is_main, struct sw_gecko_thinning *thinning);
