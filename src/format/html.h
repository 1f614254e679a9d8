/* The data inside a page: how it is put there, and how the recording is read back. view/page.h
 * writes the rest. */
#pragma once

#include "format/format.h"

/* Near the start of every page. */
#define SW_HTML_MARK "<meta name=\"generator\" content=\"stackweave"

/* An element that no browser shows or runs, with the bytes in base64. */
void sw_html_write_data(const char *id, struct sw_bytes bytes, struct sw_output *output);

void sw_html_write_recording(const struct sw_profile *profile, struct sw_output *output);

bool sw_html_sniff(struct sw_bytes start);
bool sw_html_read(struct sw_reading *reading, struct sw_error *error);
