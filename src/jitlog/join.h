/* Joins a profile's samples to its JIT logs: each gets its trace, its operation and its lines.
 *
 * A recording is joined as it is read. The result is in the stacks, as hidden markers, so it stays
 * true through filters and merges. A profile has a log for each PyPy process. */
#pragma once

#include "base/error.h"
#include "jitlog/forest.h"
#include "profile/filter.h"

/* Joins what is not joined yet. An address that was used twice is told by its span's time. */
void sw_jit_join(struct sw_profile *profile);

/* Gives a profile that has no log, such as vmprof's, one that was written beside it, and joins
 * them. Fails if no sample is in any of its traces. */
bool sw_jit_join_log(struct sw_profile *profile, struct sw_bytes log, struct sw_error *error);

/* As much of one log as makes sense, and nothing else. */
void sw_jit_read_log_of(const struct sw_profile *profile, size_t log, struct sw_jit_forest *forest);

/* By stack, for the caller to free: the spot + 1 whose code it runs, or 0. What the trace calls
 * counts as its own, as the collector and C do, unless that is Python. */
uint32_t *sw_jit_spots_of_stacks(const struct sw_profile *profile);

/* By log, for the caller to free. */
uint64_t *sw_jit_samples_of_logs(const struct sw_profile *profile, enum sw_mode mode);

/* The index of the log with most samples, or else the largest. The profile must have one. */
size_t sw_jit_busiest_log(const struct sw_profile *profile, enum sw_mode mode);

/* Reads one of the profile's logs, as sw_jit_read does, with the recorded source lines and with the
 * samples that `mode` counts in `samples` and `op_samples`. The caller frees the forest whatever
 * happens. A recording that ends before its process has no counters. */
bool sw_jit_forest_of_profile(const struct sw_profile *profile, size_t log, enum sw_mode mode,
                              struct sw_jit_forest *forest, struct sw_error *warning,
                              struct sw_error *error);
