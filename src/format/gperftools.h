/* The CPU profile of gperftools, and the `.sym` side file that the first vmprof gave it. */
#pragma once

#include "format/format.h"

#define SW_SYM_ENDING ".sym"

bool sw_gperftools_read(struct sw_reading *reading, struct sw_error *error);
