/* A recorded process: the program that it runs now, and the VM in that program. */
#pragma once

#include "capture/session.h"
#include "capture/space.h"
#include "vm/custom/code_map.h"

struct sw_process {
    struct sw_session *session;
    pid_t pid, parent_pid;
    uint32_t id;
    struct sw_owner owner; /* as last seen */
    struct sw_map threads; /* by their ids in its own PID namespace */
    /* Counts its programs, so that threads can tell when what they remember is void. */
    uint32_t generation;
    bool has_program; /* `space` is open */
    bool before_exec; /* it is a copy of us or of its parent, which is about to be replaced */
    struct sw_space space;
    struct sw_vm *vm;
    bool is_free_threaded; /* the VM that it has, or had last, has no GIL */
    struct sw_code_map code;
    uint64_t program_seen_ns, next_search_ns;

    /* For stop_safety.h. */
    struct sw_map call_sites;
    uint64_t forked_ns;    /* when it was born, if we saw that and it has not run exec */
    size_t frail_sleepers; /* threads that were seen in a wait that any signal ends with EINTR */
    uint64_t handlers_read_ns;
    bool ignores_children; /* it has no handler for SIGCHLD */
};

struct sw_process *sw_process_open(struct sw_session *session, pid_t pid, pid_t parent_pid,
                                   bool before_exec);

/* One that is in a core file. Takes the maps over. */
struct sw_process *sw_process_open_dead(struct sw_session *session, pid_t pid, pid_t parent_pid,
                                        struct sw_memory memory, struct sw_maps maps);
void sw_process_close(struct sw_process *process);

/* It is then met afresh, as after an exec. */
void sw_process_forget_program(struct sw_process *process);

/* Looks among its modules now. One that is refused leaves a warning in the session. */
void sw_process_find_vm(struct sw_process *process);

/* Takes `vm` over, in place of any that it had. */
void sw_process_adopt_vm(struct sw_process *process, struct sw_vm *vm);

/* Tells the scribe of one of its functions, and sets the tag. */
void sw_process_tag(struct sw_process *process, struct sw_vm_function *function);

static inline struct sw_place sw_process_place(struct sw_process *process, struct sw_vm_place place)
{
    if (!place.function->tag)
        sw_process_tag(process, place.function);
    return (struct sw_place){(uint64_t)place.line, place.function->tag - 1, .kind = SW_PLACE_VM};
}

/* Follows an exec, and looks for a VM while there is none. Returns whether it can be sampled. */
bool sw_process_prepare(struct sw_process *process);

/* Checks that it still runs the same program, and forgets that one if not. */
bool sw_process_confirm(struct sw_process *process);

/* The same for the binaries of a stack too. False means that the sample must be taken again. */
bool sw_process_confirm_stack(struct sw_process *process, const struct sw_native_frame *frames,
                              size_t count, bool vm_confirmed);

/* If any process is a fork of a program that the launched command has run, the first process that
 * ran that, which may have ended; otherwise 0. */
pid_t sw_process_find_origin(const struct sw_session *session, pid_t pid);
