#include "capture/process.h"

#include "base/clock.h"
#include "os/proc.h"
#include "os/workload.h"
#include "profile/runtime.h"
#include "vm/custom/custom.h"
#include "vm/custom/registration.h"

#include <string.h>
#include <sys/auxv.h>

static void announce(struct sw_process *process)
{
    struct sw_batch *batch = &process->session->batch;
    char command[1024] = "";
    struct sw_workload *workload = NULL;
    if (!process->session->options.agent)
        sw_proc_command(process->space.memory.pid, command, sizeof command);
    else if (process->vm)
        sw_workload_read(workload = sw_arena_alloc(&batch->texts, sizeof *workload),
                         process->space.memory.pid);
    const char *runtime = process->vm ? process->vm->description : "";
    SW_VECTOR_PUSH(&batch->events,
                   (struct sw_event){SW_EVENT_PROCESS, process->id,
                                     .process = {process->pid, process->parent_pid,
                                                 sw_batch_copy_text(batch, command),
                                                 sw_batch_copy_text(batch, runtime), workload}});
}

void sw_process_forget_program(struct sw_process *process)
{
    if (process->vm)
        process->vm->kind->close(process->vm);
    process->vm = NULL;
    sw_code_map_free(&process->code);
    sw_space_close(&process->space);
    sw_map_free(&process->call_sites);
    process->has_program = process->before_exec = false;
    process->forked_ns = 0;
    process->generation++;
}

static uint64_t program_key(const void *cookie)
{
    return sw_hash_bytes(cookie, SW_COOKIE_SIZE);
}

/* Before its exec, the launched process is a fork of ours, as our helpers are. */
static void remember_program(struct sw_process *process)
{
    struct sw_session *session = process->session;
    uint64_t key = program_key(process->space.cookie);
    if (session->options.launched && key != program_key((const void *)getauxval(AT_RANDOM)) &&
        !sw_map_get(&session->programs, key))
        sw_map_put(&session->programs, key, (uint64_t)process->pid);
}

pid_t sw_process_find_origin(const struct sw_session *session, pid_t pid)
{
    struct sw_memory memory = sw_memory_of_process(pid);
    uint8_t cookie[SW_COOKIE_SIZE];
    if (!session->programs.count ||
        !sw_read(&memory.reader, sw_proc_auxiliary(pid, AT_RANDOM), cookie, sizeof cookie))
        return 0;
    return (pid_t)sw_map_get(&session->programs, program_key(cookie));
}

static bool open_program(struct sw_process *process)
{
    struct sw_session *session = process->session;
    /* A sample that outlived the last program may have read maps. */
    sw_space_close(&process->space);
    process->has_program = sw_space_open(&process->space, sw_proc_living_thread(process->pid),
                                         &session->files, &session->batch);
    sw_owner_of_process(process->pid, &process->owner);
    if (process->has_program)
        remember_program(process);
    else
        sw_space_close(&process->space);
    process->program_seen_ns = process->next_search_ns = session->now_ns;
    return process->has_program;
}

static struct sw_process *create(struct sw_session *session, pid_t pid, pid_t parent_pid)
{
    struct sw_process *process = SW_NEW(struct sw_process);
    *process =
        (struct sw_process){session, pid, parent_pid, session->process_count++, .generation = 1};
    process->owner = sw_owner_of_ours();
    process->code.memory = &process->space.memory;
    return process;
}

struct sw_process *sw_process_open(struct sw_session *session, pid_t pid, pid_t parent_pid,
                                   bool before_exec)
{
    struct sw_process *process = create(session, pid, parent_pid);
    process->before_exec = open_program(process) && before_exec;
    announce(process);
    return process;
}

struct sw_process *sw_process_open_dead(struct sw_session *session, pid_t pid, pid_t parent_pid,
                                        struct sw_memory memory, struct sw_maps maps)
{
    struct sw_process *process = create(session, pid, parent_pid);
    process->space =
        (struct sw_space){.memory = memory, .files = &session->files, .batch = &session->batch};
    sw_space_set_maps(&process->space, maps);
    process->has_program = true;
    return process;
}

void sw_process_close(struct sw_process *process)
{
    sw_process_forget_program(process);
    sw_map_free(&process->threads);
    free(process);
}

void sw_process_adopt_vm(struct sw_process *process, struct sw_vm *vm)
{
    struct sw_session *session = process->session;
    /* Threads remember nothing of a VM that has no binary. */
    process->generation += vm->binary || (process->vm && process->vm->binary);
    if (process->vm)
        process->vm->kind->close(process->vm);
    process->vm = vm;
    process->is_free_threaded = sw_runtime_is_free_threaded(vm->description);
    session->saw_vm = true;
    announce(process);
    SW_VECTOR_EACH (region, &process->space.regions)
        if (region->file && region->file->binary == vm->binary)
            SW_VECTOR_PUSH(&session->batch.events, (struct sw_event){SW_EVENT_VM, region->file->id,
                                                                     .role = vm->kind->role});
    if (vm->needs_handler && !session->options.board)
        sw_session_warn(
            session,
            "process %d runs a VM of its own, whose frames only `record --engine signal` gets",
            process->pid);
}

void sw_process_tag(struct sw_process *process, struct sw_vm_function *function)
{
    pid_t pid = process->space.memory.pid;
    sw_owner_of_process(pid, &process->owner);
    sw_session_tag(process->session, pid, process->owner, function);
}

/* A program that names its generated code is worth recording, whatever it runs. */
static struct sw_vm *find_stand_in(struct sw_process *process)
{
    struct sw_session *session = process->session;
    if (!sw_code_map_refresh(&process->code, session->now_ns))
        return NULL;
    if (session->takes_c_frames)
        return sw_custom_vm_stand_in(&process->space.memory);
    sw_session_warn(
        session,
        "process %d is not Python, and its generated code is found only among C frames; "
        "do without --nonblocking and --no-native",
        process->pid);
    return NULL;
}

void sw_process_find_vm(struct sw_process *process)
{
    struct sw_session *session = process->session;
    struct sw_space *space = &process->space;
    sw_modules modules = sw_space_modules(space);
    struct sw_error refusal = {0};
    struct sw_vm *vm = sw_vm_find(&space->memory, modules.items, modules.count, &refusal);
    process->code.sign = sw_registration_find(modules.items, modules.count);
    SW_VECTOR_FREE(&modules);
    if (refusal.message[0])
        sw_fail(&session->warning, "process %d: %s", process->pid, refusal.message);
    else if (!vm && !process->vm && !session->options.agent)
        vm = find_stand_in(process);
    if (vm)
        sw_process_adopt_vm(process, vm);
}

/* A VM mostly appears in a program's first milliseconds, so the searches thin out with its age. */
static void search_for_vm(struct sw_process *process)
{
    uint64_t now_ns = process->session->now_ns;
    if (now_ns < process->next_search_ns)
        return;
    uint64_t age_ns = now_ns - process->program_seen_ns;
    process->next_search_ns = now_ns + SW_MIN(age_ns / 4, 200 * SW_MILLISECOND);
    if (age_ns && sw_process_confirm(process))
        sw_space_reload(&process->space);
    if (process->has_program)
        sw_process_find_vm(process);
}

bool sw_process_prepare(struct sw_process *process)
{
    if (process->before_exec && sw_process_confirm(process))
        return false;
    if (!process->has_program) {
        if (!open_program(process))
            return false;
        announce(process);
    }
    if (!process->vm || process->vm->is_stand_in)
        search_for_vm(process);
    return process->has_program && (process->vm || !process->session->options.agent);
}

bool sw_process_confirm(struct sw_process *process)
{
    return sw_process_confirm_stack(process, NULL, 0, false);
}

bool sw_process_confirm_stack(struct sw_process *process, const struct sw_native_frame *frames,
                              size_t count, bool vm_confirmed)
{
    if (!process->has_program)
        return false;
    enum sw_space_change change =
        sw_space_check(&process->space, frames, count, vm_confirmed ? process->vm->binary : NULL,
                       process->session->now_ns);
    if (change == SW_SPACE_REPLACED)
        sw_process_forget_program(process);
    return change == SW_SPACE_SAME;
}
