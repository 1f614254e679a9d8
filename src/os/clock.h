/* Time in nanoseconds. */
#pragma once

#include "base/clock.h"
