/* What the readings of resident memory add up to: each process's course, and what its peak was made
 * of. A reading holds until the process's next. */
#pragma once

#include "profile/profile.h"

/* One process's readings, in order of time. */
struct sw_course {
    const struct sw_memory_reading *first, *last;
    const struct sw_memory_reading *peak; /* the earliest of the highest */
};

struct sw_courses {
    struct sw_course *items; /* of the processes that have readings, the highest peak first */
    size_t count, capacity;
    struct sw_memory_reading *readings;
};

struct sw_courses sw_courses_find(const struct sw_profile *profile);
void sw_courses_free(struct sw_courses *courses);

/* The sum over the processes, each from its first reading to its last, in order of time. There is
 * one for each of the profile's readings. The caller frees them. */
struct sw_memory_reading *sw_resident_sums(const struct sw_profile *profile);

/* By rise: how much of it was still there at its process's peak. Who frees memory cannot be seen,
 * so a fall is taken to undo the latest rises. The caller frees them. */
uint64_t *sw_rises_at_peak(const struct sw_profile *profile);

/* Drops the readings and adds up the rises that can make no difference to a peak or to any total,
 * whatever is added later. What is left follows the resident size, and not the time. */
void sw_resident_condense(struct sw_profile *profile);

struct sw_bytes_text {
    char text[24];
};

/* "0", "12 KiB", "1.5 MiB" or "12.25 GiB". */
struct sw_bytes_text sw_text_bytes(uint64_t bytes);
