/* Keeps this process's atlas up to date, for as long as a VM's main loop is registered. */
#pragma once

#include "tap/registry.h"

/* Charts whatever code is new, which takes a moment for a large library. Any thread may call it. */
void sw_handler_tables_update(struct sw_registry *registry);

/* The same before a recording, if a main loop is registered. */
void sw_handler_tables_prepare(void);

/* The same, if a handler has met code that is not charted, and that has not been in vain lately. */
void sw_handler_tables_catch_up(uint64_t now_ns);

/* Waits a second at most for the handlers that may still use what was replaced in the registry. */
bool sw_handler_tables_await_users(const struct sw_registry *registry);
