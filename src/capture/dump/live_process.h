/* Samples all the threads of a live process at one moment.
 *
 * Sleepers are not stopped: their samples hold for as long as they have no turn on a processor.
 * Everything that can be learnt beforehand is, so that those that run are held only for a copy. */
#pragma once

#include "capture/dump/target.h"

/* Without `may_stop`, running threads are read as they move. Fails if the process has ended or has
 * become another program meanwhile. */
bool sw_live_process_sample(struct sw_dump_target *target, bool may_stop);
