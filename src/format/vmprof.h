/* vmprof's file, as its reader and writer share it. docs/vmprof-files.md says what is made of it.
 */
#pragma once

#include "format/format.h"
#include "format/legend.h"
#include "format/slots.h"

enum sw_vmprof_marker {
    SW_VMPROF_SAMPLE = 1,
    SW_VMPROF_CODE_NAME = 2,
    SW_VMPROF_TRAILER = 3,
    SW_VMPROF_INTERPRETER = 4, /* the oldest files' header */
    SW_VMPROF_HEADER = 5,
    SW_VMPROF_START_TIME = 6,
    SW_VMPROF_METADATA = 7,
    SW_VMPROF_NATIVE_NAME = 8,
};

/* The version that first has each. */
enum sw_vmprof_version {
    SW_VMPROF_HAS_THREADS = 1,
    SW_VMPROF_IMPLIES_MEMORY = 3, /* this one alone */
    SW_VMPROF_HAS_MODE = 4,
    SW_VMPROF_HAS_END_TIME = 5,
    SW_VMPROF_HAS_START_TIME = 6,
    SW_VMPROF_HAS_SAMPLE_TIMES = 7,
    SW_VMPROF_NEWEST = 7,
};

enum sw_vmprof_mode {
    SW_VMPROF_MEMORY = 1,
    SW_VMPROF_LINES = 2,
    SW_VMPROF_NATIVE = 4,
    SW_VMPROF_TAGS = 8,
    SW_VMPROF_REAL_TIME = 16,
};

/* Metadata of ours, which says that counts times the period are the time. */
#define SW_VMPROF_EXACT_PERIOD_KEY "exact_period"

bool sw_vmprof_sniff(struct sw_bytes start);
bool sw_vmprof_read(struct sw_reading *reading, struct sw_error *error);
sw_format_writer sw_vmprof_write;

/* Resolves the spans' stacks, for a file that has a header record. */
void sw_vmprof_resolve(struct sw_raw_stacks *stacks, struct sw_legend *legend, unsigned mode,
                       struct sw_reading *reading);
