/* Runs the user's command as if we were not there: with the signal state, descriptors, limits,
 * process group and terminal that we inherited. */
#pragma once

#include "cli/held_output.h"
#include "cli/signals.h"

#include <sys/types.h>

struct sw_launch {
    const char *program;
    pid_t pid, witness_pid;
    int gate_fd;    /* closing it lets the command run, so our death does too */
    int failure_fd; /* gets errno if exec fails */
    int witness_fd;
    struct sw_held_output *held;
};

/* Forks, and holds the child before its exec. Before any thread starts. With `held`, which may be
 * NULL, the command is kept off the terminal. */
bool sw_launch_prepare(struct sw_launch *launch, char *const *command, struct sw_held_output *held,
                       const struct sw_signals *signals, struct sw_error *error);

/* One of these two follows. */
void sw_launch_release(const struct sw_launch *launch);
void sw_launch_cancel(const struct sw_launch *launch);

/* Sends the command a signal that we got, unless it has had it too. Returns whether the signal was
 * sent to our whole process group. */
bool sw_launch_pass_on(const struct sw_launch *launch, int signal);

/* True, with the reason, if exec has failed. */
bool sw_launch_failed(const struct sw_launch *launch, struct sw_error *error);

/* Only once the recorder has gone. */
bool sw_launch_is_running(const struct sw_launch *launch);

/* Passes signals and held output on until the command ends, says so if one killed it, and returns
 * its status as a shell would give it. Only once the recorder has gone. */
int sw_launch_wait(const struct sw_launch *launch, struct sw_signals *signals);
