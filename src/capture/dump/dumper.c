#include "capture/dump/dumper.h"

#include "capture/dump/core_process.h"
#include "capture/dump/description.h"
#include "capture/dump/live_process.h"
#include "os/access.h"
#include "os/descriptors.h"
#include "os/proc.h"

#include <string.h>
#include <unistd.h>

enum {
    EXEC_TRIES = 4,
    EXEC_REST_US = 5000,
};

enum outcome {
    DUMPED,
    NO_VM,
    REFUSED, /* with the reason in the session's warning */
    CHANGED,
};

static enum outcome try_process(struct sw_dump_context *context,
                                const struct sw_proc_status *status)
{
    context->session.warning.message[0] = '\0';
    struct sw_process *process =
        sw_process_open(&context->session, status->process, status->parent, false);
    bool has_program = sw_process_prepare(process);
    struct sw_dump_target target;
    sw_dump_target_open(&target, context, process);
    enum outcome outcome = CHANGED;
    if (has_program && !process->vm) {
        outcome = context->session.warning.message[0] ? REFUSED : NO_VM;
    } else if (has_program && sw_live_process_sample(&target, !context->options->nonblocking)) {
        char command[1024];
        sw_proc_command(process->space.memory.pid, command, sizeof command);
        target.command = sw_dump_keep_text(context->dump, command);
        sw_description_add(&target);
        outcome = DUMPED;
    }
    sw_dump_target_close(&target);
    return outcome;
}

/* For its first millisecond, Python has not loaded its library yet. */
static bool may_be_starting(pid_t pid)
{
    char name[32];
    sw_proc_thread_name(pid, name, sizeof name);
    return strstr(name, "python");
}

/* Leaves the error empty for a process that merely has no VM. */
static bool add_process(struct sw_dump_context *context, pid_t pid, struct sw_error *error)
{
    error->message[0] = '\0';
    for (int tries = 0; tries < EXEC_TRIES; tries++) {
        struct sw_proc_status status;
        if (!sw_access_can_read(pid, error))
            return false;
        enum outcome outcome =
            sw_proc_status(pid, &status) ? try_process(context, &status) : CHANGED;
        if (outcome == REFUSED)
            *error = context->session.warning;
        if (outcome != CHANGED &&
            (outcome != NO_VM || tries == EXEC_TRIES - 1 || !may_be_starting(pid)))
            return outcome == DUMPED;
        usleep(EXEC_REST_US);
    }
    return sw_fail(error, "process %d keeps changing its program, or is ending", pid);
}

static void push_children(pid_t pid, sw_pids *pending)
{
    sw_pids children = {0};
    sw_proc_all_children(pid, &children);
    for (size_t i = children.count; i-- > 0;)
        if (children.items[i] != getpid())
            SW_VECTOR_PUSH(pending, children.items[i]);
    SW_VECTOR_FREE(&children);
}

static void add_descendants(struct sw_dump_context *context, pid_t root)
{
    sw_pids pending = {0};
    push_children(root, &pending);
    while (pending.count) {
        pid_t pid = pending.items[--pending.count];
        struct sw_error error;
        struct sw_proc_status status;
        if (!add_process(context, pid, &error) && error.message[0] &&
            sw_proc_status(pid, &status) && !sw_proc_has_ended(&status))
            sw_dump_warn(context->dump, "%s", error.message);
        push_children(pid, &pending);
    }
    SW_VECTOR_FREE(&pending);
}

static bool add_family(struct sw_dump_context *context, struct sw_error *error)
{
    const struct sw_dump_options *options = context->options;
    if (!add_process(context, options->pid, error) && error->message[0])
        return false;
    if (options->children)
        add_descendants(context, options->pid);
    if (context->dump->processes.count)
        return true;
    char name[32];
    sw_proc_thread_name(options->pid, name, sizeof name);
    return sw_fail(error, "process %d (%s) is not Python%s", options->pid, name,
                   options->children ? ", and nor is any child of it"
                                     : "; if a child of it is, add -s");
}

bool sw_dump_take(const struct sw_dump_options *options, struct sw_dump *dump,
                  struct sw_error *error)
{
    if (!sw_descriptors_make_room(true, error))
        return false;
    struct sw_dump_context context;
    sw_dump_context_open(&context, options, dump);
    context.session.privileged = sw_access_is_privileged();
    bool taken =
        options->core ? sw_core_process_dump(&context, error) : add_family(&context, error);
    sw_dump_context_close(&context);
    return taken;
}
