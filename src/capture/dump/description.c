#include "capture/dump/description.h"

#include "capture/dump/waits.h"
#include "capture/tasks/task_dump.h"
#include "os/system_calls.h"
#include "profile/handover.h"

#include <stdio.h>
#include <string.h>

struct description {
    struct sw_process_view view; /* first, so that it leads back here */
    struct sw_dump_target *target;
    bool is_rehearsal;
    uint64_t since; /* or 0 for a whole description */
};

static void take_events(struct sw_dump_context *context)
{
    SW_VECTOR_EACH (event, &context->session.batch.events) {
        if (event->kind == SW_EVENT_FILE)
            sw_namer_add_file(&context->namer, event);
        if (event->kind == SW_EVENT_VM)
            sw_namer_add_vm(&context->namer, event);
        if (event->kind == SW_EVENT_FUNCTION)
            sw_namer_add_function(&context->namer, event);
        if (event->kind != SW_EVENT_THREAD)
            continue;
        if (event->id == context->thread_names.count)
            SW_VECTOR_PUSH(&context->thread_names, "");
        context->thread_names.items[event->id] =
            sw_dump_keep_text(context->dump, event->thread.name);
    }
    sw_batch_clear(&context->session.batch);
}

static uint32_t name_plainly(struct sw_process_view *view, struct sw_vm_place place)
{
    struct sw_profile *names = &view->dump->names;
    struct sw_frame frame = {
        .name = sw_strings_add(&names->strings, place.function->name),
        .file = sw_strings_add(&names->strings, place.function->file),
        .line = place.line,
        .first_line = place.function->first_line,
        .kind = SW_FRAME_PYTHON,
    };
    return sw_profile_frame(names, &frame);
}

static uint32_t name(struct sw_process_view *view, struct sw_vm_place vm_place)
{
    struct sw_dump_target *target = ((struct description *)view)->target;
    struct sw_dump_context *context = target->context;
    struct sw_place place = sw_process_place(target->process, vm_place);
    take_events(context);
    uint32_t stack = sw_namer_extend(&context->namer, 0, &place);
    return view->dump->names.stacks.items[stack - 1].frame;
}

/* A page that no rehearsal read is read after the moment, so the thread has to sleep until now. The
 * GIL's waiters always wake, and their holder answers for them. */
static bool has_run(struct sw_process_view *view, const struct sw_thread_view *thread)
{
    const struct description *description = (struct description *)view;
    if (description->is_rehearsal || !view->memory->pid)
        return false;
    const struct sw_latest_sample *latest = sw_dump_target_find(description->target, thread->tid);
    return latest->has_moved ||
           (latest->state != SW_STATE_GIL_WAIT && !sw_latest_sample_sleeps_on(latest));
}

static void add_frames(struct description *description, const struct sw_latest_sample *latest,
                       struct sw_dump_thread *shown)
{
    if (description->is_rehearsal) {
        for (size_t i = 0; i < latest->stack.count; i++)
            if (latest->vm_places[i].function)
                SW_VECTOR_PUSH(&shown->frames,
                               {.frame = name_plainly(&description->view, latest->vm_places[i])});
        return;
    }
    const struct sw_profile *names = &description->view.dump->names;
    uint32_t stack = 0;
    SW_VECTOR_EACH (place, &latest->places)
        stack = sw_namer_extend(&description->target->context->namer, stack, place);
    if (shown->state == SW_STATE_NO_GIL && !latest->thread->process->is_free_threaded &&
        sw_stack_hands_over(names, stack))
        shown->state = SW_STATE_GIL_WAIT;
    for (; stack; stack = names->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&shown->frames, {.frame = names->stacks.items[stack - 1].frame});
}

/* For each of a thread's frames in turn: the VM's frame that it stands for, or NULL. */
static const struct sw_vm_frame *match(const struct sw_process_view *view,
                                       const struct sw_thread_view *thread,
                                       const struct sw_dump_frame *shown, size_t *next)
{
    if (view->dump->names.frames.items[shown->frame].kind != SW_FRAME_PYTHON)
        return NULL;
    while (*next < thread->stack.count && !thread->places[*next].function)
        ++*next;
    return *next < thread->stack.count ? &thread->stack.frames[(*next)++] : NULL;
}

static void mark_entries(const struct sw_process_view *view, const struct sw_thread_view *thread)
{
    size_t next = 0;
    bool has_jit = view->vm && view->vm->kind->jit; /* its frames are not those of the copy */
    SW_VECTOR_EACH (shown, &thread->shown->frames) {
        const struct sw_vm_frame *frame = has_jit ? NULL : match(view, thread, shown, &next);
        uint16_t flags = view->dump->names.frames.items[shown->frame].flags;
        bool is_inlined = flags & SW_FRAME_COMPILED && flags & SW_FRAME_INLINED;
        shown->is_entry = frame ? frame->anchor_kind != SW_ANCHOR_NONE : !is_inlined;
    }
}

static void add_variables(struct sw_process_view *view, const struct sw_thread_view *thread,
                          struct sw_vm_viewer *viewer)
{
    size_t next = 0;
    SW_VECTOR_EACH (shown, &thread->shown->frames) {
        const struct sw_vm_frame *frame = match(view, thread, shown, &next);
        if (frame)
            view->vm->kind->values->variables(viewer, frame, &shown->variables);
    }
}

static const char *call_name(struct sw_dump *dump, const struct sw_latest_sample *latest)
{
    const char *known = sw_system_call_name(latest->call.number);
    if (!latest->is_asleep || latest->call.number < 0)
        return NULL;
    if (known)
        return known;
    char text[32];
    snprintf(text, sizeof text, "syscall_%ld", latest->call.number);
    return sw_dump_keep_text(dump, text);
}

static void add_thread(struct description *description, const struct sw_latest_sample *latest,
                       struct sw_dump_process *process)
{
    struct sw_process_view *view = &description->view;
    const struct sw_thread *thread = latest->thread;
    struct sw_dump_thread *shown = &process->threads.items[process->threads.count++];
    *shown = (struct sw_dump_thread){
        .tid = thread->task.tid,
        .id = latest->id,
        .name = description->is_rehearsal
                    ? ""
                    : description->target->context->thread_names.items[thread->id],
        .state = latest->state,
        .system_call = call_name(view->dump, latest),
        .is_stopped = latest->is_stopped,
        .is_uninterruptible = latest->is_uninterruptible,
        .has_moved = latest->has_moved,
        .signal = latest->signal,
    };
    /* Outside a system call, it has only been stopped as it ran, unless it waits for a page. */
    bool is_asleep = latest->is_asleep && (shown->system_call || latest->is_uninterruptible);
    if (!is_asleep && latest->state != SW_STATE_UNKNOWN)
        shown->state = latest->stack.holds_lock ? SW_STATE_GIL : SW_STATE_NO_GIL;
    add_frames(description, latest, shown);
    view->threads[view->thread_count++] = (struct sw_thread_view){
        shown->tid, thread->vm, latest->stack, latest->vm_places, is_asleep ? &latest->call : NULL,
        shown};
    mark_entries(view, &view->threads[view->thread_count - 1]);
}

static void add_values(struct sw_process_view *view, unsigned detail)
{
    const struct sw_vm_values *values = view->vm ? view->vm->kind->values : NULL;
    if (detail && !values && view->vm && view->vm->binary)
        sw_dump_warn(view->dump, "process %d: the variables of %s cannot be read", view->pid,
                     view->vm->description);
    if (!detail || !values || !values->open)
        return;
    struct sw_vm_viewer *viewer = values->open(view->vm, detail, &view->dump->texts);
    for (size_t i = 0; i < view->thread_count; i++)
        add_variables(view, &view->threads[i], viewer);
    values->close(viewer);
}

static void look_further(struct description *description)
{
    struct sw_process_view *view = &description->view;
    const struct sw_dump_options *options = description->target->context->options;
    struct sw_memory direct = *view->memory;
    if (direct.pid)
        *view->memory = sw_frozen_memory(&description->target->frozen);
    add_values(view, options->detail);
    if (!description->since)
        sw_waits_find(view);
    *view->memory = direct;
    /* There may be too many tasks to hold a process for, so each is checked as it is read. */
    struct sw_error error;
    if (options->tasks && view->vm && !description->is_rehearsal &&
        !sw_task_dump_fill(view, &error))
        sw_dump_warn(view->dump, "process %d: %s", view->pid, error.message);
}

static void describe(struct sw_dump_target *target, struct sw_dump *dump, uint64_t since)
{
    bool is_rehearsal = dump != target->context->dump;
    struct sw_process *process = target->process;
    SW_VECTOR_PUSH(&dump->processes, {.pid = process->pid,
                                      .parent_pid = process->parent_pid,
                                      .command = target->command,
                                      .runtime = sw_dump_keep_text(
                                          dump, process->vm ? process->vm->description : "")});
    struct sw_dump_process *shown = &dump->processes.items[dump->processes.count - 1];
    SW_VECTOR_RESERVE(&shown->threads, target->samples.count);
    SW_AUTO_FREE struct sw_thread_view *threads =
        sw_alloc(target->samples.count + 1, sizeof *threads);
    sw_modules modules = sw_space_modules(&process->space);
    struct description description = {
        {.pid = process->pid,
         .memory = &process->space.memory,
         .vm = process->vm,
         .modules = modules.items,
         .module_count = modules.count,
         .threads = threads,
         .dump = dump,
         .name = is_rehearsal ? name_plainly : name,
         .has_run = has_run},
        target,
        is_rehearsal,
        since,
    };
    SW_VECTOR_EACH (latest, &target->samples)
        if (latest->is_known && latest->serial > since)
            add_thread(&description, latest, shown);
    look_further(&description);
    SW_VECTOR_FREE(&modules);
}

static void rehearse(struct sw_dump_target *target, uint64_t since)
{
    struct sw_dump scratch = {0};
    if (!sw_dump_target_has_changed(target))
        describe(target, &scratch, since);
    sw_dump_free(&scratch);
}

void sw_description_rehearse(struct sw_dump_target *target)
{
    rehearse(target, 0);
}

void sw_description_rehearse_since(struct sw_dump_target *target, uint64_t serial)
{
    if (target->context->options->detail)
        rehearse(target, serial);
}

void sw_description_add(struct sw_dump_target *target)
{
    take_events(target->context);
    describe(target, target->context->dump, 0);
}
