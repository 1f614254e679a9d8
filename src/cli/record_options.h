/* What a call of `record` asks for, checked before anything is touched. */
#pragma once

#include "api/formats.h"
#include "capture/recorder.h"
#include "cli/options.h"

struct sw_record_options {
    struct sw_recorder_options recorder; /* for a command, without its id */
    struct sw_filter filter;
    const struct sw_format *format;
    const char *output; /* or NULL */
    char *const *command;
    bool progress;
};

/* A failure is a wrong call. */
bool sw_record_options_read(const struct sw_arguments *arguments, struct sw_record_options *options,
                            struct sw_error *error);
