#include "capture/dump/subject.h"

#include "os/clock.h"
#include "os/system_calls.h"

#include <linux/futex.h>
#include <string.h>

enum {
    SALVAGE_TRIES = 4
};

void sw_pose_keep_frames(struct sw_pose *pose, const struct sw_vm_stack *stack,
                         const struct sw_vm_place *places)
{
    struct sw_vm_frame *frames = sw_resize(pose->stack.frames, stack->count + 1, sizeof *frames);
    pose->vm_places = sw_resize(pose->vm_places, stack->count + 1, sizeof *places);
    pose->stack = *stack;
    pose->stack.frames = frames;
    pose->stack.capacity = stack->count;
    for (size_t i = 0; i < stack->count; i++) {
        frames[i] = stack->frames[i];
        pose->vm_places[i] = places[i];
    }
}

bool sw_pose_sleeps_on(const struct sw_pose *pose)
{
    struct sw_thread *thread = pose->thread;
    struct sw_sleep sleep;
    if (!thread->asleep)
        return false;
    if (thread->turns)
        return sw_task_turns(&thread->task) == thread->turns;
    /* This kernel keeps no count. */
    return sw_task_look(&thread->task, &sleep) == SW_TASK_ASLEEP &&
           memcmp(&sleep.call, &pose->call, sizeof sleep.call) == 0;
}

/* Whether a sample that lacks C frames only shows the thread to be still in the same call. */
static bool adds_nothing(const struct sw_pose *pose, const struct sw_raw_sample *sample,
                         enum sw_state state)
{
    if (!sample->c_frames_withheld || !pose->is_known || pose->lacks_c_frames ||
        state != SW_STATE_NO_GIL || pose->state != state || pose->stack.count != sample->vm.count)
        return false;
    for (size_t i = 0; i < pose->stack.count; i++)
        if (pose->stack.frames[i].code != sample->vm.frames[i].code ||
            pose->stack.frames[i].offset != sample->vm.frames[i].offset)
            return false;
    return true;
}

static void observe(struct sw_intake *intake, struct sw_thread *thread, enum sw_state state,
                    const struct sw_system_call *asleep_in)
{
    struct sw_subject *subject = ((struct sw_studio *)intake)->subject;
    struct sw_pose *pose = sw_subject_find(subject, thread->task.tid);
    struct sw_vm *vm = thread->process->vm;
    if (adds_nothing(pose, &intake->sample, state))
        return;
    pose->is_known = true;
    pose->lacks_c_frames = intake->sample.c_frames_withheld;
    pose->serial = ++subject->sample_count;
    pose->state = state;
    pose->is_asleep = asleep_in;
    pose->call = asleep_in ? *asleep_in : (struct sw_system_call){.number = -1};
    if (!pose->id && intake->copied == SW_VM_COPIED)
        pose->id = vm->kind->thread_id(vm, &thread->vm);
    sw_pose_keep_frames(pose, &intake->sample.vm, intake->weaver.vm_places.items);
    sw_places_copy(&pose->places, &intake->weaver.places);
}

void sw_studio_open(struct sw_studio *studio, const struct sw_dump_options *options,
                    struct sw_dump *dump)
{
    *studio = (struct sw_studio){
        .session = {.options = {.mode = SW_MODE_WALL,
                                .native = options->native,
                                .internals = options->internals},
                    .now_ns = sw_now_ns()},
        .options = options,
        .dump = dump,
        .namer = {.profile = &dump->names,
                  .internals = options->internals,
                  .source = options->source},
    };
    sw_intake_open(&studio->intake, &studio->session, options->native);
    studio->intake.observe = observe;
}

void sw_studio_close(struct sw_studio *studio)
{
    struct sw_session *session = &studio->session;
    sw_intake_close(&studio->intake);
    sw_namer_free(&studio->namer);
    SW_VECTOR_FREE(&studio->thread_names);
    sw_perf_close(&studio->perf_keeper);
    sw_sentinel_end(&session->sentinel);
    sw_batch_free(&session->batch);
    sw_session_forget_names(session);
}

void sw_subject_open(struct sw_subject *subject, struct sw_studio *studio,
                     struct sw_process *process)
{
    *subject = (struct sw_subject){studio, process, "", process->generation,
                                   .frozen.live = process->space.memory};
    studio->subject = subject;
}

void sw_subject_close(struct sw_subject *subject)
{
    SW_VECTOR_EACH (pose, &subject->poses) {
        sw_thread_close(pose->thread);
        free(pose->stack.frames);
        free(pose->vm_places);
        SW_VECTOR_FREE(&pose->places);
    }
    SW_VECTOR_FREE(&subject->poses);
    sw_map_free(&subject->by_tid);
    sw_frozen_free(&subject->frozen);
    sw_process_close(subject->process);
    subject->studio->subject = NULL;
}

struct sw_pose *sw_subject_add(struct sw_subject *subject, pid_t tid, pid_t inner_tid)
{
    SW_VECTOR_PUSH(&subject->poses, {.thread = sw_thread_open(subject->process, tid, inner_tid)});
    sw_map_put(&subject->by_tid, tid, subject->poses.count);
    return &subject->poses.items[subject->poses.count - 1];
}

struct sw_pose *sw_subject_find(const struct sw_subject *subject, pid_t tid)
{
    size_t number = sw_map_get(&subject->by_tid, tid);
    return number ? &subject->poses.items[number - 1] : NULL;
}

const struct sw_system_call *sw_subject_wait_of(struct sw_subject *subject,
                                                const struct sw_stop *stop)
{
    struct sw_vm *vm = subject->process->vm;
    uint64_t futex = sw_system_call_futex(&stop->call);
    uint64_t operation = stop->call.arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    /* A wait for the GIL that has just timed out is about to begin again. */
    bool wants_lock = vm && futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
                      vm->kind->is_lock(vm, futex);
    return stop->was_asleep || wants_lock ? &stop->call : NULL;
}

void sw_subject_salvage(struct sw_subject *subject, struct sw_pose *pose,
                        const struct sw_registers *registers,
                        const struct sw_system_call *asleep_in)
{
    struct sw_intake *intake = &subject->studio->intake;
    struct sw_vm_stack *stack = &intake->sample.vm;
    bool is_whole = true;
    for (int tries = SALVAGE_TRIES; tries > 0 && !pose->is_known; tries--) {
        is_whole = sw_intake_copy_still(intake, pose->thread) && tries > 1;
        /* The frames of a walk that went round are in no order. */
        if (!is_whole && (tries == 1 || stack->count >= stack->capacity))
            stack->count = stack->cut_at = 0;
        intake->copied = intake->copied == SW_VM_TORN ? SW_VM_COPIED : intake->copied;
        if (registers)
            sw_intake_use_registers(intake, pose->thread, registers);
        intake->sample.c_frames_withheld = intake->native && !registers;
        sw_intake_deliver(intake, pose->thread, asleep_in);
    }
    if (is_whole)
        return;
    sw_places *places = &pose->places;
    SW_VECTOR_RESERVE(places, places->count + 1);
    memmove(places->items + 1, places->items, places->count++ * sizeof *places->items);
    places->items[0] = sw_marker_place(SW_MARK_VM_CUT, 0);
}
