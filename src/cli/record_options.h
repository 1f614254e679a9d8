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

/* The duration, the engine, and the rate if that option was given. */
bool sw_record_options_sampling(const struct sw_arguments *arguments, enum sw_option rate,
                                struct sw_recorder_options *recorder, struct sw_error *error);

/* A failure is a wrong call. */
bool sw_record_options_read(const struct sw_arguments *arguments, struct sw_record_options *options,
                            struct sw_error *error);
