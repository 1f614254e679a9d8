#include "capture/dump/core_process.h"

#include "base/text.h"
#include "binary/core_binaries.h"
#include "capture/dump/description.h"
#include "capture/dump/pthreads.h"

#include <string.h>

enum {
    LOST_NAMED = 3,
};

/* gdb gives the ids that it sees, which in a container are not the program's own. */
static void find_inner_id(struct sw_intake *intake, struct sw_thread *thread, uint64_t pthread)
{
    sw_intake_copy(intake, thread, false);
    pid_t inner = sw_pthread_tid(&thread->process->space.memory.reader, pthread);
    if (intake->copied == SW_VM_FOREIGN && inner > 0)
        thread->vm.tid = inner;
}

static void add_thread(struct sw_dump_target *target, const struct sw_core *core,
                       const struct sw_core_thread *saved)
{
    if (sw_dump_target_find(target, saved->tid))
        return;
    struct sw_latest_sample *latest = sw_dump_target_add(target, saved->tid, saved->tid);
    struct sw_thread *thread = latest->thread;
    struct sw_stop stop = {.raw = saved->registers};
    sw_stop_decode(&stop, &target->process->space.memory.reader);
    uint64_t *pc = &stop.registers.value[SW_REGISTER_PC];
    if (!sw_space_region(&target->process->space, *pc))
        *pc = 0; /* the unwinder knows the way back from there */
    uint64_t pthread = SW_OWN_PTHREAD(&saved->registers);
    find_inner_id(&target->context->intake, thread, pthread);
    /* Not by its sp, which is on another stack if a handler has caught the crash. */
    thread->stack_top = thread->vm.is_main ? core->random : pthread;
    sw_dump_target_salvage(target, latest, &stop.registers, sw_dump_target_wait_of(target, &stop));
    /* The VM's record of the thread may be in the part that is lost. */
    if (core->size < core->whole_size && !latest->id && !latest->is_asleep)
        latest->state = SW_STATE_UNKNOWN;
}

static struct sw_dump_signal describe_signal(const struct sw_core *core)
{
    const siginfo_t *info = &core->signal;
    struct sw_dump_signal signal = {.number = info->si_signo, .name = core->signal_name};
    bool is_fault = signal.number == SIGSEGV || signal.number == SIGBUS;
    if (info->si_code <= SI_USER && info->si_pid != core->pid)
        signal.sender = info->si_pid;
    signal.has_address = is_fault && info->si_code > SI_USER && info->si_code != SI_KERNEL;
    signal.address = signal.has_address ? (uintptr_t)info->si_addr : 0;
    return signal;
}

static bool may_be_interpreter(const char *path)
{
    return strstr(basename(path), "python") && !strstr(basename(path), ".cpython-");
}

static char *describe_losses(const struct sw_core_binaries *binaries)
{
    char *text = sw_copy_text("");
    size_t named = 0;
    for (int round = 0; round < 2; round++) {
        SW_VECTOR_EACH (lost, &binaries->lost) {
            if (may_be_interpreter(lost->path) != (round == 0) || named == LOST_NAMED)
                continue;
            SW_AUTO_FREE char *before = text;
            text = sw_format_text("%s%s%s %s", before, named++ ? ", " : "", lost->path,
                                  lost->has_changed ? "is another build now" : "is missing");
        }
    }
    if (named == binaries->lost.count)
        return text;
    SW_AUTO_FREE char *first = text;
    return sw_format_text("%s, and %zu more cannot be found", first, binaries->lost.count - named);
}

static bool examine(struct sw_dump_target *target, const struct sw_core *core,
                    const struct sw_core_binaries *binaries, struct sw_error *error)
{
    struct sw_dump_context *context = target->context;
    const char *path = context->options->core;
    SW_AUTO_FREE char *losses = describe_losses(binaries);
    sw_process_find_vm(target->process);
    if (!target->process->vm && *losses)
        return sw_fail(error,
                       "no Python can be read in %s: %s; say where the files are with --executable "
                       "or --libraries",
                       path, losses);
    if (!target->process->vm && context->session.warning.message[0])
        return sw_fail(error, "%s: %s", path, context->session.warning.message);
    if (!target->process->vm)
        return sw_fail(error, "%s is the core of `%s`, which is not Python", path, core->command);
    if (core->size < core->whole_size)
        sw_dump_warn(context->dump,
                     "%s is cut off at %s of %s bytes, so frames and names may be missing; see "
                     "`ulimit -c`, and whether the disk was full",
                     path, sw_text_number(core->size).text, sw_text_number(core->whole_size).text);
    if (*losses)
        sw_dump_warn(context->dump, "C frames may be missing: %s; see --libraries", losses);
    SW_VECTOR_EACH (thread, &core->threads)
        add_thread(target, core, thread);
    target->samples.items[0].signal = describe_signal(core);
    target->command = sw_dump_keep_text(context->dump, core->command);
    sw_description_add(target);
    return true;
}

bool sw_core_process_dump(struct sw_dump_context *context, struct sw_error *error)
{
    const struct sw_dump_options *options = context->options;
    struct sw_core_hints hints = {options->core, options->executable, options->libraries};
    struct sw_core core;
    struct sw_core_binaries binaries = {0};
    struct sw_maps maps = {0};
    bool is_done = sw_core_open(&core, options->core, error) &&
                   sw_core_binaries_find(&binaries, &core, &hints, &maps, error);
    if (is_done) {
        struct sw_dump_target target;
        sw_dump_target_open(&target, context,
                            sw_process_open_dead(&context->session, core.pid, core.parent_pid,
                                                 sw_core_memory(&core), maps));
        is_done = examine(&target, &core, &binaries, error);
        sw_dump_target_close(&target);
    }
    sw_core_binaries_free(&binaries);
    sw_core_close(&core);
    return is_done;
}
