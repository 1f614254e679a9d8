/* Records a process into a .weave file, on threads of its own.
 *
 * The caller blocks SIGCHLD in every thread before it starts one, and leaves that signal to the
 * recorder. The recorder never reaps the process that it was given. */
#pragma once

#include "base/error.h"
#include "format/weave_writer.h"
#include "profile/filter.h"

#include <sys/types.h>

enum {
    SW_HIGHEST_RATE_HZ = 1000000
};

/* For the agent: many processes, and a profile for each period in place of a file. */
struct sw_agent_settings {
    const pid_t *pids; /* none stands for every Python in our PID namespace */
    size_t pid_count;
    uint64_t every_ns;
    double budget;              /* a share of one core */
    struct sw_periods *periods; /* which receives them */
};

struct sw_recorder_options {
    pid_t pid; /* for the agent, the first of its own, or 0 */
    /* The process is the caller's child, held between fork and exec until the recorder has started.
     * Sampling begins at its exec, and it need not be Python itself. */
    bool launched;
    bool children;
    const char *engine; /* a name that sw_engine_name gives, or NULL for the best one */
    uint32_t rate_hz;
    uint64_t duration_ns; /* 0: until the process ends or the recorder is stopped */
    enum sw_mode mode;    /* samples that this mode does not count are left out */
    bool native;          /* take C frames, if the engine can */
    bool internals;       /* name the interpreter's own frames in full: lines, inlined functions */
    bool tasks;           /* follow asyncio tasks */
    bool source;          /* keep the text of the lines that were hit */
    bool memory;          /* read resident memory over time, and charge its growth to stacks */
    bool jitlog;          /* keep PyPy's JIT log, and where in its code each sample was */
    bool addresses;       /* name each frame by its address, native or virtual, and hide none */
    /* For an engine that needs one; see tap/board.h. It is closed when the recording ends. */
    struct sw_board *board;
    struct sw_log_pool *jit_pool; /* or NULL; see tap/log_pool.h. It is closed likewise. */
    /* Set if the process is our own: the board's handler is in place, the engine gives out seats,
     * the caller goes on to sw_recorder_run, and SIGCHLD is not needed. */
    struct sw_own_process *own_process;
    const struct sw_agent_settings *agent; /* if set, there is no writer */
};

struct sw_recorder_progress {
    uint64_t elapsed_ns, samples;
};

struct sw_recorder;

/* The engines that this build has, by index; NULL past the last. */
const char *sw_engine_name(size_t index);

bool sw_engine_needs_board(const char *name);

/* Fails, saying what to do, if the process cannot be recorded. Borrows `writer` until the end. */
struct sw_recorder *sw_recorder_start(const struct sw_recorder_options *options,
                                      struct sw_weave_writer *writer, struct sw_error *error);

/* With `own_process`: samples on the calling thread, until that stops it or the recording has
 * ended. */
void sw_recorder_run(struct sw_recorder *recorder);

/* Becomes readable when recording has ended by itself: the time is up, the process has ended, or
 * the file cannot be written. */
int sw_recorder_done_fd(const struct sw_recorder *recorder);

struct sw_recorder_progress sw_recorder_progress(struct sw_recorder *recorder);

/* For the agent: ends the period soon, and lets go of all that is left of ended processes. */
void sw_recorder_renew(struct sw_recorder *recorder);

/* Around a stop of our own process: once `suspend` returns, no thread of the target is held. */
void sw_recorder_suspend(struct sw_recorder *recorder);
void sw_recorder_resume(struct sw_recorder *recorder);

/* Stops, appends what is left and frees the recorder. Fails if the file could not be written.
 * `warning->message` is empty, or says why the recording may not be what the user hoped for, as
 * when no Python was found. */
bool sw_recorder_finish(struct sw_recorder *recorder, struct sw_error *warning,
                        struct sw_error *error);
