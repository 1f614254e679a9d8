/* A small plot of resident memory over time, in text. */
#pragma once

#include "profile/resident.h"
#include "view/style.h"

/* The readings are in order of time, and the last holds until `end_ns`. A column shows the highest
 * in its time, so that no peak is lost. */
void sw_memory_plot(const struct sw_memory_reading *readings, size_t count, uint64_t end_ns,
                    struct sw_style style, struct sw_output *output);
