/* This process's one recording, for the other public interfaces of the library. */
#pragma once

#include "api/settings.h"

/* As stackweave_start. */
int sw_profiler_start(const struct sw_settings *settings, struct stackweave_error *outcome);
