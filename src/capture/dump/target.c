#include "capture/dump/target.h"

#include "base/clock.h"
#include "os/system_calls.h"

#include <linux/futex.h>
#include <string.h>

enum {
    SALVAGE_TRIES = 4
};

void sw_latest_sample_keep_frames(struct sw_latest_sample *latest, const struct sw_vm_stack *stack,
                                  const struct sw_vm_place *places)
{
    struct sw_vm_frame *frames = sw_resize(latest->stack.frames, stack->count + 1, sizeof *frames);
    latest->vm_places = sw_resize(latest->vm_places, stack->count + 1, sizeof *places);
    latest->stack = *stack;
    latest->stack.frames = frames;
    latest->stack.capacity = stack->count;
    for (size_t i = 0; i < stack->count; i++) {
        frames[i] = stack->frames[i];
        latest->vm_places[i] = places[i];
    }
}

bool sw_latest_sample_sleeps_on(const struct sw_latest_sample *latest)
{
    struct sw_thread *thread = latest->thread;
    struct sw_sleep sleep;
    if (!thread->asleep)
        return false;
    if (thread->turns)
        return sw_task_turns(&thread->task) == thread->turns;
    /* This kernel keeps no count. */
    return sw_task_look(&thread->task, &sleep) == SW_TASK_ASLEEP &&
           memcmp(&sleep.call, &latest->call, sizeof sleep.call) == 0;
}

/* Whether a sample that lacks C frames only shows the thread to be still in the same call. */
static bool adds_nothing(const struct sw_latest_sample *latest, const struct sw_raw_sample *sample,
                         enum sw_state state)
{
    if (!sample->c_frames_withheld || !latest->is_known || latest->lacks_c_frames ||
        state != SW_STATE_NO_GIL || latest->state != state ||
        latest->stack.count != sample->vm.count)
        return false;
    for (size_t i = 0; i < latest->stack.count; i++)
        if (latest->stack.frames[i].code != sample->vm.frames[i].code ||
            latest->stack.frames[i].offset != sample->vm.frames[i].offset)
            return false;
    return true;
}

static void observe(struct sw_intake *intake, struct sw_thread *thread, enum sw_state state,
                    const struct sw_system_call *asleep_in)
{
    struct sw_dump_target *target = ((struct sw_dump_context *)intake)->target;
    struct sw_latest_sample *latest = sw_dump_target_find(target, thread->task.tid);
    struct sw_vm *vm = thread->process->vm;
    if (adds_nothing(latest, &intake->sample, state))
        return;
    latest->is_known = true;
    latest->lacks_c_frames = intake->sample.c_frames_withheld;
    latest->serial = ++target->sample_count;
    latest->state = state;
    latest->is_asleep = asleep_in;
    latest->call = asleep_in ? *asleep_in : (struct sw_system_call){.number = -1};
    if (!latest->id && intake->copied == SW_VM_COPIED)
        latest->id = vm->kind->thread_id(vm, &thread->vm);
    sw_latest_sample_keep_frames(latest, &intake->sample.vm, intake->weaver.vm_places.items);
    sw_places_copy(&latest->places, &intake->weaver.places);
}

void sw_dump_context_open(struct sw_dump_context *context, const struct sw_dump_options *options,
                          struct sw_dump *dump)
{
    *context = (struct sw_dump_context){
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
    sw_intake_open(&context->intake, &context->session, options->native);
    context->intake.observe = observe;
}

void sw_dump_context_close(struct sw_dump_context *context)
{
    struct sw_session *session = &context->session;
    sw_intake_close(&context->intake);
    sw_namer_free(&context->namer);
    SW_VECTOR_FREE(&context->thread_names);
    sw_perf_close(&context->perf_keeper);
    sw_sentinel_end(&session->sentinel);
    sw_batch_free(&session->batch);
    sw_session_forget_names(session);
}

void sw_dump_target_open(struct sw_dump_target *target, struct sw_dump_context *context,
                         struct sw_process *process)
{
    *target = (struct sw_dump_target){context, process, "", process->generation,
                                      .frozen.live = process->space.memory};
    context->target = target;
}

void sw_dump_target_close(struct sw_dump_target *target)
{
    SW_VECTOR_EACH (latest, &target->samples) {
        sw_thread_close(latest->thread);
        free(latest->stack.frames);
        free(latest->vm_places);
        SW_VECTOR_FREE(&latest->places);
    }
    SW_VECTOR_FREE(&target->samples);
    sw_map_free(&target->by_tid);
    sw_frozen_free(&target->frozen);
    sw_process_close(target->process);
    target->context->target = NULL;
}

struct sw_latest_sample *sw_dump_target_add(struct sw_dump_target *target, pid_t tid,
                                            pid_t inner_tid)
{
    SW_VECTOR_PUSH(&target->samples, {.thread = sw_thread_open(target->process, tid, inner_tid)});
    sw_map_put(&target->by_tid, tid, target->samples.count);
    return &target->samples.items[target->samples.count - 1];
}

struct sw_latest_sample *sw_dump_target_find(const struct sw_dump_target *target, pid_t tid)
{
    size_t number = sw_map_get(&target->by_tid, tid);
    return number ? &target->samples.items[number - 1] : NULL;
}

const struct sw_system_call *sw_dump_target_wait_of(struct sw_dump_target *target,
                                                    const struct sw_stop *stop)
{
    struct sw_vm *vm = target->process->vm;
    uint64_t futex = sw_system_call_futex(&stop->call);
    uint64_t operation = stop->call.arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    /* A wait for the GIL that has just timed out is about to begin again. */
    bool wants_lock = vm && futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
                      vm->kind->is_lock(vm, futex);
    return stop->was_asleep || wants_lock ? &stop->call : NULL;
}

void sw_dump_target_salvage(struct sw_dump_target *target, struct sw_latest_sample *latest,
                            const struct sw_registers *registers,
                            const struct sw_system_call *asleep_in)
{
    struct sw_intake *intake = &target->context->intake;
    struct sw_vm_stack *stack = &intake->sample.vm;
    bool is_whole = true;
    for (int tries = SALVAGE_TRIES; tries > 0 && !latest->is_known; tries--) {
        is_whole = sw_intake_copy_still(intake, latest->thread) && tries > 1;
        /* The frames of a walk that went round are in no order. */
        if (!is_whole && (tries == 1 || stack->count >= stack->capacity))
            stack->count = stack->cut_at = 0;
        intake->copied = intake->copied == SW_VM_TORN ? SW_VM_COPIED : intake->copied;
        if (registers)
            sw_intake_use_registers(intake, latest->thread, registers);
        intake->sample.c_frames_withheld = intake->native && !registers;
        sw_intake_deliver(intake, latest->thread, asleep_in);
    }
    if (is_whole)
        return;
    sw_places *places = &latest->places;
    SW_VECTOR_RESERVE(places, places->count + 1);
    memmove(places->items + 1, places->items, places->count++ * sizeof *places->items);
    places->items[0] = sw_marker_place(SW_MARK_VM_CUT, 0);
}
