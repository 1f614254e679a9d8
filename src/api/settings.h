/* Checks a program's `struct stackweave_options`, of whatever version, and puts it in our terms. */
#pragma once

#include "capture/recorder.h"
#include "format/format.h"
#include "stackweave.h"

struct sw_settings {
    struct sw_recorder_options recorder;
    struct sw_filter filter;
    const struct sw_format *format;
    const char *path; /* the program's own text, or NULL */
    int fd;
    bool begins_paused;
};

bool sw_settings_read(const struct stackweave_options *options, struct sw_settings *settings,
                      struct sw_error *error);
