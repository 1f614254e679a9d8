/* The table of output formats, and how a call chooses one. */
#pragma once

#include "base/error.h"
#include "base/output.h"
#include "profile/filter.h"

struct sw_format {
    const char *name;
    const char *extensions[2]; /* the first is the usual one; its own name is one too */
    const char *description;
    /* A failure is left in `output`. */
    void (*write)(const struct sw_profile *profile, const struct sw_filter *filter,
                  struct sw_output *output);
    /* It is the recording itself: it needs every span, ignores the filter, and is private. */
    bool is_recording;
};

/* The formats that can be written, by index; NULL past the last. The first is the default. */
const struct sw_format *sw_format_at(size_t index);

/* By `name`, or else by the extension of `path`, or else the default. Case does not matter. */
const struct sw_format *sw_format_choose(const char *name, const char *path,
                                         struct sw_error *error);
