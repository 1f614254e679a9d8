/* A recorder on its target, launched or attached to: what `record` and `top` share. */
#pragma once

#include "capture/recorder.h"
#include "cli/launch.h"

/* Open `signals` in a zeroed one. */
struct sw_watch {
    struct sw_signals signals;
    struct sw_launch launch;
    bool launched;
    struct sw_recorder *recorder;
};

/* Launches the command if the options say so, and then puts its id in them. `held` may be NULL. */
bool sw_watch_start(struct sw_watch *watch, struct sw_recorder_options *options,
                    char *const *command, struct sw_held_output *held,
                    struct sw_weave_writer *writer, struct sw_error *error);

/* As sw_launch_pass_on; false if nothing was launched. */
bool sw_watch_pass_on(const struct sw_watch *watch, int signal);

/* As sw_signals_obey_stop, but lets go of the target first. */
void sw_watch_obey_stop(struct sw_watch *watch);

/* These two only once the recorder has gone. */
bool sw_watch_failed_to_launch(const struct sw_watch *watch, struct sw_error *error);

/* Waits for a launched command, and returns our exit status. If it still runs, says that after
 * `occasion`, unless that is NULL. */
int sw_watch_wait(struct sw_watch *watch, const char *occasion);
