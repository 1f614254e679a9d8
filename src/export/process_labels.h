/* The labels that a recorded process gives itself. */
#pragma once

#include "export/attributes.h"
#include "profile/profile.h"

#define SW_LABEL_PID "process.pid"
#define SW_LABEL_SERVICE "service.name"

/* Sets its id, its runtime, and as the service's name that of its script, module or program. */
void sw_process_labels_set(sw_attributes *labels, const struct sw_profile *profile, uint32_t index);
