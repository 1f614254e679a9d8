#include "capture/dump/portrait.h"

#include "capture/dump/waits.h"
#include "capture/tasks/task_dump.h"
#include "os/system_calls.h"
#include "profile/handover.h"

#include <stdio.h>
#include <string.h>

struct portrait {
    struct sw_still still; /* first, so that it leads back here */
    struct sw_subject *subject;
    bool is_rehearsal;
    uint64_t since; /* or 0 for a whole portrait */
};

static void take_events(struct sw_studio *studio)
{
    SW_VECTOR_EACH (event, &studio->session.batch.events) {
        if (event->kind == SW_EVENT_FILE)
            sw_namer_add_file(&studio->namer, event);
        if (event->kind == SW_EVENT_VM)
            sw_namer_add_vm(&studio->namer, event);
        if (event->kind == SW_EVENT_FUNCTION)
            sw_namer_add_function(&studio->namer, event);
        if (event->kind != SW_EVENT_THREAD)
            continue;
        if (event->id == studio->thread_names.count)
            SW_VECTOR_PUSH(&studio->thread_names, "");
        studio->thread_names.items[event->id] = sw_dump_keep_text(studio->dump, event->thread.name);
    }
    sw_batch_clear(&studio->session.batch);
}

static uint32_t name_plainly(struct sw_still *still, struct sw_vm_place place)
{
    struct sw_profile *names = &still->dump->names;
    struct sw_frame frame = {
        .name = sw_strings_add(&names->strings, place.function->name),
        .file = sw_strings_add(&names->strings, place.function->file),
        .line = place.line,
        .first_line = place.function->first_line,
        .kind = SW_FRAME_PYTHON,
    };
    return sw_profile_frame(names, &frame);
}

static uint32_t name(struct sw_still *still, struct sw_vm_place vm_place)
{
    struct sw_studio *studio = ((struct portrait *)still)->subject->studio;
    struct sw_place place = sw_session_place(&studio->session, still->memory->pid, vm_place);
    take_events(studio);
    uint32_t stack = sw_namer_extend(&studio->namer, 0, &place);
    return still->dump->names.stacks.items[stack - 1].frame;
}

/* A page that no rehearsal read is read after the moment, so the thread has to sleep until now. The
 * GIL's waiters always wake, and their holder answers for them. */
static bool has_run(struct sw_still *still, const struct sw_still_thread *thread)
{
    const struct portrait *portrait = (struct portrait *)still;
    if (portrait->is_rehearsal || !still->memory->pid)
        return false;
    const struct sw_pose *pose = sw_subject_find(portrait->subject, thread->tid);
    return pose->has_moved || (pose->state != SW_STATE_GIL_WAIT && !sw_pose_sleeps_on(pose));
}

static void add_frames(struct portrait *portrait, const struct sw_pose *pose,
                       struct sw_dump_thread *shown)
{
    if (portrait->is_rehearsal) {
        for (size_t i = 0; i < pose->stack.count; i++)
            if (pose->vm_places[i].function)
                SW_VECTOR_PUSH(&shown->frames,
                               {.frame = name_plainly(&portrait->still, pose->vm_places[i])});
        return;
    }
    const struct sw_profile *names = &portrait->still.dump->names;
    uint32_t stack = 0;
    SW_VECTOR_EACH (place, &pose->places)
        stack = sw_namer_extend(&portrait->subject->studio->namer, stack, place);
    if (shown->state == SW_STATE_NO_GIL && !pose->thread->process->is_free_threaded &&
        sw_stack_hands_over(names, stack))
        shown->state = SW_STATE_GIL_WAIT;
    for (; stack; stack = names->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&shown->frames, {.frame = names->stacks.items[stack - 1].frame});
}

/* For each of a thread's frames in turn: the VM's frame that it stands for, or NULL. */
static const struct sw_vm_frame *match(const struct sw_still *still,
                                       const struct sw_still_thread *thread,
                                       const struct sw_dump_frame *shown, size_t *next)
{
    if (still->dump->names.frames.items[shown->frame].kind != SW_FRAME_PYTHON)
        return NULL;
    while (*next < thread->stack.count && !thread->places[*next].function)
        ++*next;
    return *next < thread->stack.count ? &thread->stack.frames[(*next)++] : NULL;
}

static void mark_entries(const struct sw_still *still, const struct sw_still_thread *thread)
{
    size_t next = 0;
    bool has_jit = still->vm && still->vm->kind->jit; /* its frames are not those of the copy */
    SW_VECTOR_EACH (shown, &thread->shown->frames) {
        const struct sw_vm_frame *frame = has_jit ? NULL : match(still, thread, shown, &next);
        uint16_t flags = still->dump->names.frames.items[shown->frame].flags;
        bool is_inlined = flags & SW_FRAME_COMPILED && flags & SW_FRAME_INLINED;
        shown->is_entry = frame ? frame->anchor_kind != SW_ANCHOR_NONE : !is_inlined;
    }
}

static void add_variables(struct sw_still *still, const struct sw_still_thread *thread,
                          struct sw_vm_viewer *viewer)
{
    size_t next = 0;
    SW_VECTOR_EACH (shown, &thread->shown->frames) {
        const struct sw_vm_frame *frame = match(still, thread, shown, &next);
        if (frame)
            still->vm->kind->values->variables(viewer, frame, &shown->variables);
    }
}

static const char *call_name(struct sw_dump *dump, const struct sw_pose *pose)
{
    const char *known = sw_system_call_name(pose->call.number);
    if (!pose->is_asleep || pose->call.number < 0)
        return NULL;
    if (known)
        return known;
    char text[32];
    snprintf(text, sizeof text, "syscall_%ld", pose->call.number);
    return sw_dump_keep_text(dump, text);
}

static void add_thread(struct portrait *portrait, const struct sw_pose *pose,
                       struct sw_dump_process *process)
{
    struct sw_still *still = &portrait->still;
    const struct sw_thread *thread = pose->thread;
    struct sw_dump_thread *shown = &process->threads.items[process->threads.count++];
    *shown = (struct sw_dump_thread){
        .tid = thread->task.tid,
        .id = pose->id,
        .name =
            portrait->is_rehearsal ? "" : portrait->subject->studio->thread_names.items[thread->id],
        .state = pose->state,
        .system_call = call_name(still->dump, pose),
        .is_stopped = pose->is_stopped,
        .is_uninterruptible = pose->is_uninterruptible,
        .has_moved = pose->has_moved,
        .signal = pose->signal,
    };
    /* Outside a system call, it has only been stopped as it ran, unless it waits for a page. */
    bool is_asleep = pose->is_asleep && (shown->system_call || pose->is_uninterruptible);
    if (!is_asleep && pose->state != SW_STATE_UNKNOWN)
        shown->state = pose->stack.holds_lock ? SW_STATE_GIL : SW_STATE_NO_GIL;
    add_frames(portrait, pose, shown);
    still->threads[still->thread_count++] = (struct sw_still_thread){
        shown->tid, thread->vm, pose->stack, pose->vm_places, is_asleep ? &pose->call : NULL,
        shown};
    mark_entries(still, &still->threads[still->thread_count - 1]);
}

static void add_values(struct sw_still *still, unsigned detail)
{
    const struct sw_vm_values *values = still->vm ? still->vm->kind->values : NULL;
    if (detail && !values && still->vm && still->vm->binary)
        sw_dump_warn(still->dump, "process %d: the variables of %s cannot be read", still->pid,
                     still->vm->description);
    if (!detail || !values || !values->open)
        return;
    struct sw_vm_viewer *viewer = values->open(still->vm, detail, &still->dump->texts);
    for (size_t i = 0; i < still->thread_count; i++)
        add_variables(still, &still->threads[i], viewer);
    values->close(viewer);
}

static void look_further(struct portrait *portrait)
{
    struct sw_still *still = &portrait->still;
    const struct sw_dump_options *options = portrait->subject->studio->options;
    struct sw_memory direct = *still->memory;
    if (direct.pid)
        *still->memory = sw_frozen_memory(&portrait->subject->frozen);
    add_values(still, options->detail);
    if (!portrait->since)
        sw_waits_find(still);
    *still->memory = direct;
    /* There may be too many tasks to hold a process for, so each is checked as it is read. */
    struct sw_error error;
    if (options->tasks && still->vm && !portrait->is_rehearsal && !sw_task_dump_fill(still, &error))
        sw_dump_warn(still->dump, "process %d: %s", still->pid, error.message);
}

static void portray(struct sw_subject *subject, struct sw_dump *dump, uint64_t since)
{
    bool is_rehearsal = dump != subject->studio->dump;
    struct sw_process *process = subject->process;
    SW_VECTOR_PUSH(&dump->processes, {.pid = process->pid,
                                      .parent_pid = process->parent_pid,
                                      .command = subject->command,
                                      .runtime = sw_dump_keep_text(
                                          dump, process->vm ? process->vm->description : "")});
    struct sw_dump_process *shown = &dump->processes.items[dump->processes.count - 1];
    SW_VECTOR_RESERVE(&shown->threads, subject->poses.count);
    SW_AUTO_FREE struct sw_still_thread *threads =
        sw_alloc(subject->poses.count + 1, sizeof *threads);
    sw_modules modules = sw_space_modules(&process->space);
    struct portrait portrait = {
        {.pid = process->pid,
         .memory = &process->space.memory,
         .vm = process->vm,
         .modules = modules.items,
         .module_count = modules.count,
         .threads = threads,
         .dump = dump,
         .name = is_rehearsal ? name_plainly : name,
         .has_run = has_run},
        subject,
        is_rehearsal,
        since,
    };
    SW_VECTOR_EACH (pose, &subject->poses)
        if (pose->is_known && pose->serial > since)
            add_thread(&portrait, pose, shown);
    look_further(&portrait);
    SW_VECTOR_FREE(&modules);
}

static void rehearse(struct sw_subject *subject, uint64_t since)
{
    struct sw_dump scratch = {0};
    if (!sw_subject_has_changed(subject))
        portray(subject, &scratch, since);
    sw_dump_free(&scratch);
}

void sw_portrait_rehearse(struct sw_subject *subject)
{
    rehearse(subject, 0);
}

void sw_portrait_rehearse_since(struct sw_subject *subject, uint64_t serial)
{
    if (subject->studio->options->detail)
        rehearse(subject, serial);
}

void sw_portrait_add(struct sw_subject *subject)
{
    take_events(subject->studio);
    portray(subject, subject->studio->dump, 0);
}
