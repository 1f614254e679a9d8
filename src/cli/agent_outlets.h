/* Where the agent's periods go, with their labels: its folder and its back ends. */
#pragma once

#include "cli/agent_options.h"
#include "export/archive.h"

struct sw_outlets {
    const struct sw_agent_options *options;
    struct sw_archive archive;
    struct sw_exporter *exporter; /* or NULL */
    bool is_failing;              /* the folder, as the user has been told */
};

/* Starts threads. Fails with the code EINVAL for a wrong call. Close them either way. */
bool sw_outlets_open(struct sw_outlets *outlets, const struct sw_agent_options *options,
                     struct sw_error *error);

/* Adds the host's labels and the user's to the profile. Says what goes wrong. */
void sw_outlets_deliver(struct sw_outlets *outlets, struct sw_profile *profile);

/* Gives the back ends a few seconds to take what waits. */
void sw_outlets_stop(struct sw_outlets *outlets);

/* A line for each. */
void sw_outlets_say_counts(struct sw_outlets *outlets);

void sw_outlets_close(struct sw_outlets *outlets);
