/* What a program is doing at one moment: the model behind `dump`. A zeroed dump is empty.
 *
 * Frames, stacks and source lines are in `names`, which has no samples. Other texts live in
 * `texts`, and come from the target as they are. */
#pragma once

#include "profile/profile.h"
#include "profile/task_groups.h"
#include "profile/wait.h"
#include "vm/values.h"

struct sw_dump_frame {
    uint32_t frame; /* in `names` */
    bool is_entry;  /* C called it, or it is C */
    sw_vm_variables variables;
};

/* The signal with which a thread ended its process. */
struct sw_dump_signal {
    int number; /* or 0 */
    const char *name;
    int32_t sender; /* if another process sent it */
    bool has_address;
    uint64_t address; /* that it could not reach */
};

struct sw_dump_thread {
    int32_t tid;
    uint64_t id; /* the VM's, or 0 */
    const char *name;
    enum sw_state state;
    const char *system_call; /* that it sleeps in, or NULL */
    bool is_stopped;         /* by a signal or a debugger */
    bool is_uninterruptible; /* no signal ends its sleep */
    bool has_moved;          /* it ran on while the others stood still */
    struct sw_dump_signal signal;
    SW_VECTOR(struct sw_dump_frame) frames; /* innermost first, hidden ones too */
    struct sw_wait wait;
    struct sw_task_groups tasks; /* of the loop that it runs */
};

struct sw_dump_process {
    int32_t pid, parent_pid;
    const char *command, *runtime;
    SW_VECTOR(struct sw_dump_thread) threads;
};

struct sw_dump {
    struct sw_profile names;
    struct sw_arena texts;
    SW_VECTOR(struct sw_dump_process) processes;
    SW_VECTOR(const char *) warnings; /* why it may not be all that was asked for */
};

void sw_dump_warn(struct sw_dump *dump, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *sw_dump_keep_text(struct sw_dump *dump, const char *text);

/* Whether the collector's marker is on its stack. */
bool sw_dump_thread_collects(const struct sw_dump *dump, const struct sw_dump_thread *thread);

void sw_dump_free(struct sw_dump *dump);
