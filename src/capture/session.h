/* What all the parts of the sampling thread share during one recording. */
#pragma once

#include "capture/files.h"
#include "capture/recorder.h"
#include "os/sentinel.h"

#include <stdatomic.h>

/* A point between two ticks. */
struct sw_moment {
    uint64_t tick; /* how many came before it */
    uint64_t ns;   /* since the recording began */
};

enum sw_perf_rights {
    SW_PERF_NONE, /* or not known yet */
    SW_PERF_USER,
    SW_PERF_KERNEL,
};

struct sw_session {
    struct sw_recorder_options options;
    struct sw_moment from, to; /* the stretch that the current tick stands for */
    uint64_t start_ns, now_ns; /* on the monotonic clock; the second as of the current step */
    struct sw_batch batch;
    struct sw_files files;
    uint32_t process_count, thread_count; /* numbers given out */
    struct sw_map function_tags;
    struct sw_map programs; /* all that a launched command has run, by cookie: the first process */
    struct sw_strings labels;
    struct sw_sentinel sentinel;
    struct sw_bpf *bpf;             /* or NULL */
    struct sw_memory_watch *memory; /* or NULL */
    bool privileged;                /* a program that we trace keeps its setuid user */
    bool saw_vm;
    bool takes_c_frames; /* they are wanted, and the engine can give them */
    uint32_t pauses;     /* the board's count, when the threads were last looked at afresh */
    struct sw_error warning;
    /* Other threads use these two. */
    _Atomic enum sw_perf_rights perf;
    _Atomic uint64_t samples;
};

/* Does nothing if the session has a warning already. */
void sw_session_warn(struct sw_session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For what bears on all the figures, and so must be said beside any other warning. */
void sw_session_warn_too(struct sw_session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For a process that was asked for and has no VM: fails with the warning, if that tells why. */
bool sw_session_refuse(const struct sw_session *session, pid_t pid, struct sw_error *error);

/* Frees its files, functions and labels, which are then numbered afresh. No process may still have
 * a program. */
void sw_session_forget_names(struct sw_session *session);

/* Tells the scribe of a function, and sets its tag. Its source is looked for through `pid`. */
void sw_session_tag(struct sw_session *session, pid_t pid, struct sw_owner owner,
                    struct sw_vm_function *function);

/* A function in the kernel, or in the module that `library` names. */
struct sw_place sw_session_kernel_place(struct sw_session *session, const char *name,
                                        const char *library);

/* A marker with any text. */
struct sw_place sw_session_label(struct sw_session *session, const char *text);

/* Adds a span of tasks, with its stack outermost first. */
void sw_session_add_task_span(struct sw_session *session, struct sw_span span,
                              const sw_places *places);
