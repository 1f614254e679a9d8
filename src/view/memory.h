/* Resident memory: its course over time, and the lines and functions under which it grew. */
#pragma once

#include "view/report.h"

#define SW_NO_MEMORY "This holds no readings of memory; they need `record --memory`."

sw_report_writer sw_report_memory, sw_report_memory_json;

/* The peak, and the lines that most of it came from. Writes nothing if there are no readings. */
void sw_memory_write_summary(const struct sw_profile *profile, const struct sw_filter *filter,
                             struct sw_style style, struct sw_output *output);
