/* Reads folded stacks. The two are as struct sw_format has them. */
#pragma once

#include "format/reading.h"

bool sw_folded_sniff(struct sw_bytes start);
bool sw_folded_read(struct sw_reading *reading, struct sw_error *error);
