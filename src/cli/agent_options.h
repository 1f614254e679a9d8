/* What a call of `agent` asks for, checked before anything is touched. */
#pragma once

#include "capture/recorder.h"
#include "cli/options.h"
#include "export/exporter.h"
#include "os/proc.h"

struct sw_agent_options {
    struct sw_recorder_options recorder;
    struct sw_agent_settings agent; /* but for its periods */
    sw_pids pids;
    struct sw_exporter_options exporter;
    struct sw_filter filter; /* for the back ends */
    const char *folder;      /* or NULL */
    uint64_t folder_bytes;
    sw_attributes labels;
};

/* A failure is a wrong call. Free them either way, and don't move them. */
bool sw_agent_options_read(const struct sw_arguments *arguments, struct sw_agent_options *options,
                           struct sw_error *error);
void sw_agent_options_free(struct sw_agent_options *options);
