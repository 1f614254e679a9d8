/* What the library itself needs of stackweave/vm.h's state. */
#pragma once

#include "tap/registry.h"

/* NULL if there is no memory for it. Safe in a signal handler. */
struct sw_registry *sw_own_registry(void);
