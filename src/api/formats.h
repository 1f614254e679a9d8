/* The table of output formats, and how a call chooses one. */
#pragma once

#include "format/format.h"

/* The formats that can be written, by index; NULL past the last. The first is the default. */
const struct sw_format *sw_format_at(size_t index);

/* By `name`, or else by the extension of `path`, or else the default. Case does not matter. */
const struct sw_format *sw_format_choose(const char *name, const char *path,
                                         struct sw_error *error);

/* The same, where a format is named by `means` other than -f. */
const struct sw_format *sw_format_choose_by(const char *name, const char *path, const char *means,
                                            struct sw_error *error);

/* Reads a file of any format, which its content tells. */
bool sw_format_read(struct sw_reading *reading, struct sw_error *error);
