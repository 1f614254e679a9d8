/* pprof's profile.proto: the numbers of the fields that we use, and the reader and writer, which
 * are as struct sw_format has them. */
#pragma once

#include "format/format.h"

enum sw_pprof_field {
    SW_PPROF_SAMPLE_TYPE = 1,
    SW_PPROF_SAMPLE,
    SW_PPROF_MAPPING,
    SW_PPROF_LOCATION,
    SW_PPROF_FUNCTION,
    SW_PPROF_STRING,
    SW_PPROF_START_NS = 9,
    SW_PPROF_DURATION_NS,
    SW_PPROF_PERIOD_TYPE,
    SW_PPROF_PERIOD,
    SW_PPROF_COMMENT,
    SW_PPROF_DEFAULT_SAMPLE_TYPE,
    SW_PPROF_FIELD_COUNT = 16,
};

/* Of the messages inside. */
enum {
    SW_PPROF_ID = 1, /* of a mapping, a location or a function */

    SW_PPROF_TYPE_NAME = 1,
    SW_PPROF_TYPE_UNIT = 2,

    SW_PPROF_SAMPLE_LOCATIONS = 1, /* innermost first */
    SW_PPROF_SAMPLE_VALUES = 2,
    SW_PPROF_SAMPLE_LABEL = 3,

    SW_PPROF_LABEL_KEY = 1,
    SW_PPROF_LABEL_TEXT = 2,
    SW_PPROF_LABEL_NUMBER = 3,

    SW_PPROF_MAPPING_START = 2,
    SW_PPROF_MAPPING_OFFSET = 4,
    SW_PPROF_MAPPING_FILE = 5,
    SW_PPROF_MAPPING_HAS_FUNCTIONS = 7,
    SW_PPROF_MAPPING_HAS_INLINE_FRAMES = 10, /* with files and lines in between */

    SW_PPROF_LOCATION_MAPPING = 2,
    SW_PPROF_LOCATION_ADDRESS = 3,
    SW_PPROF_LOCATION_LINE = 4, /* innermost first; all but the last are inlined */

    SW_PPROF_LINE_FUNCTION = 1,
    SW_PPROF_LINE_NUMBER = 2,

    SW_PPROF_FUNCTION_NAME = 2,
    SW_PPROF_FUNCTION_SYMBOL = 3,
    SW_PPROF_FUNCTION_FILE = 4,
    SW_PPROF_FUNCTION_FIRST_LINE = 5,
};

/* Labels, named as OpenTelemetry names them. */
#define SW_PPROF_PID "process.pid"
#define SW_PPROF_COMMAND "process.command_line"
#define SW_PPROF_TID "thread.id"
#define SW_PPROF_THREAD_NAME "thread.name"
#define SW_PPROF_STATE "thread.state"

bool sw_pprof_sniff(struct sw_bytes start);
bool sw_pprof_read(struct sw_reading *reading, struct sw_error *error);
sw_format_writer sw_pprof_write;
sw_format_writer sw_pprof_write_unlabelled; /* its samples name no process, thread or state */
