/* Splits a period by process, and decides what may leave the machine: frames, threads, counts and
 * labels. Source text and command lines are never copied into a part. */
#pragma once

#include "export/exporter.h"

struct sw_part {
    /* Reduced (profile/reduce.h), of one process, with one span for each thread, stack and state.
     * Every stack is in use. */
    struct sw_profile profile;
    sw_attributes labels; /* "service.name" is always among them */
};

/* For each process that has samples. `from_variables` are the labels that OTEL_* variables give. */
void sw_period_each_part(const struct sw_period *period, const sw_attributes *from_variables,
                         void (*take)(void *context, const struct sw_part *part), void *context);
