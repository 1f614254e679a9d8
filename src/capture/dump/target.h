/* A process that is being dumped, with the latest sample of each of its threads.
 *
 * The samples are taken and woven by the recorder's own steps, in a session that never ticks. */
#pragma once

#include "capture/dump/dumper.h"
#include "capture/intake.h"
#include "capture/naming/namer.h"
#include "os/frozen.h"
#include "os/tracer.h"

/* A thread, and where it was last seen. */
struct sw_latest_sample {
    struct sw_thread *thread;
    bool is_known;   /* the rest is filled in */
    uint64_t serial; /* later samples have higher ones */
    enum sw_state state;
    bool is_asleep, is_stopped, is_uninterruptible, has_moved, lacks_c_frames;
    struct sw_system_call call; /* if it is asleep */
    struct sw_dump_signal signal;
    unsigned looks; /* since it was first seen to run */
    struct sw_task_work first_work;
    uint64_t id;
    struct sw_vm_stack stack;
    struct sw_vm_place *vm_places;
    sw_places places;
};

/* What serves all the processes of one dump. */
struct sw_dump_context {
    struct sw_intake intake; /* first, so that it leads back here */
    struct sw_session session;
    const struct sw_dump_options *options;
    struct sw_dump *dump;
    struct sw_namer namer;
    SW_VECTOR(const char *) thread_names; /* by their numbers in the session */
    struct sw_dump_target *target;        /* the current one */
    struct sw_perf_event perf_keeper;
    bool has_tried_perf;
};

struct sw_dump_target {
    struct sw_dump_context *context;
    struct sw_process *process;
    const char *command;
    uint32_t generation; /* of the program that the samples refer to */
    SW_VECTOR(struct sw_latest_sample) samples;
    struct sw_map by_tid; /* index + 1 */
    uint64_t sample_count;
    struct sw_frozen frozen; /* unused for a core */
};

void sw_dump_context_open(struct sw_dump_context *context, const struct sw_dump_options *options,
                          struct sw_dump *dump);
void sw_dump_context_close(struct sw_dump_context *context);

/* Takes the process over. */
void sw_dump_target_open(struct sw_dump_target *target, struct sw_dump_context *context,
                         struct sw_process *process);
void sw_dump_target_close(struct sw_dump_target *target);

/* Once it has ended or run exec, its VM is gone, and the samples must not be used. */
static inline bool sw_dump_target_has_changed(const struct sw_dump_target *target)
{
    return target->process->generation != target->generation;
}

/* Adding moves the other samples. The second returns NULL for a thread that was not added. */
struct sw_latest_sample *sw_dump_target_add(struct sw_dump_target *target, pid_t tid,
                                            pid_t inner_tid);
struct sw_latest_sample *sw_dump_target_find(const struct sw_dump_target *target, pid_t tid);

/* The system call that a stopped thread was waiting in, or NULL if it was running. */
const struct sw_system_call *sw_dump_target_wait_of(struct sw_dump_target *target,
                                                    const struct sw_stop *stop);

/* Samples a thread once and for all: if its chain of frames breaks off, as far as that goes.
 * Either pointer may be NULL. */
void sw_dump_target_salvage(struct sw_dump_target *target, struct sw_latest_sample *latest,
                            const struct sw_registers *registers,
                            const struct sw_system_call *asleep_in);

/* Whether a live thread is still in the very sleep in which it was sampled. */
bool sw_latest_sample_sleeps_on(const struct sw_latest_sample *latest);

/* Keeps a copy of the VM's frames. */
void sw_latest_sample_keep_frames(struct sw_latest_sample *latest, const struct sw_vm_stack *stack,
                                  const struct sw_vm_place *places);
