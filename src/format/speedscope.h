/* speedscope's own JSON. The three are as struct sw_format has them. */
#pragma once

#include "format/format.h"

#define SW_SPEEDSCOPE_SCHEMA "https://www.speedscope.app/file-format-schema.json"

/* Our addition to a sampled profile: how many samples each weight stands for. */
#define SW_SPEEDSCOPE_COUNTS "sampleCounts"

bool sw_speedscope_sniff(struct sw_bytes start);
bool sw_speedscope_read(struct sw_reading *reading, struct sw_error *error);
sw_format_writer sw_speedscope_write;
