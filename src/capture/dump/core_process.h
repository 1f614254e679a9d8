/* Dumps a core file, by the same steps as a live process. */
#pragma once

#include "capture/dump/target.h"

bool sw_core_process_dump(struct sw_dump_context *context, struct sw_error *error);
