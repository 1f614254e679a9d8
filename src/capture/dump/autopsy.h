/* Dumps a core file, by the same steps as a live process. */
#pragma once

#include "capture/dump/subject.h"

bool sw_autopsy_perform(struct sw_studio *studio, struct sw_error *error);
