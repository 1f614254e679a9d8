/* Which characters Python 3 leaves unescaped in a repr. That grows with each version of Unicode. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sorted. Each is a run's first character, shifted left by 8 bits, and in those bits the first
 * minor version in which the run is printable. */
extern const uint32_t sw_printable_runs[];
extern const size_t sw_printable_run_count;
