/* Our own signals. While recording they are blocked in every thread, and read from descriptors. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* Makes a closed pipe and a file-size limit errors of `write`, where they would end us. */
void sw_signals_survive_failed_writes(void);

struct sw_signals {
    int request_fd; /* readable when there is a signal to take */
    int stop_fd;    /* readable when job control wants us stopped */
    sigset_t requests, stops;
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
};

/* Before any thread starts. */
bool sw_signals_open(struct sw_signals *signals, struct sw_error *error);

/* In a child: puts back all that we inherited. */
void sw_signals_restore(const struct sw_signals *signals);

/* Returns 0 if there is none. */
int sw_signals_take(const struct sw_signals *signals);

/* Whether it asks a program to end, as against a signal whose meaning is the program's own. */
bool sw_signal_ends_recording(int signal);

/* Stops the process, unless the stop has been cancelled since. Returns when it is continued. */
void sw_signals_obey_stop(const struct sw_signals *signals);

/* From now on SIGCHLD can be taken too. Only once the recorder has gone. */
void sw_signals_watch_children(struct sw_signals *signals);
