/* Makes the waiting of asyncio tasks into samples that any view or format can show. */
#pragma once

#include "profile/profile.h"

#define SW_MARKER_AWAITING "[awaiting]"

/* Moves the await chains from `task_spans` to the end of `spans`, under one marker, and onto a
 * thread of their own for each event loop. Every mode counts them. They are sums over tasks and no
 * timeline, so each chain becomes one span, laid after the last. Stalls stay where they are. */
void sw_profile_show_await_chains(struct sw_profile *profile);

bool sw_profile_has_await_chains(const struct sw_profile *profile);
