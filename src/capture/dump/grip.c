#include "capture/dump/grip.h"

#include "capture/engines/sleeper.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/processor.h"

#include <string.h>
#include <unistd.h>

/* A thread that has a processor stops within the first. One that has not stopped after the second
 * has none, or is deep in the kernel; it will run no more of its own code, so nobody waits for it
 * but us, for the third. */
#define SPIN_NS (200 * SW_MICROSECOND)
#define GATHER_NS (1 * SW_MILLISECOND)
#define STRAGGLE_NS (2 * SW_SECOND)

enum {
    STEP_ASIDE_US = 10
};

struct sw_hold {
    struct sw_pose *pose;
    struct sw_stop stop; /* its `tid` is 0 until the thread has stopped */
    bool is_copied, is_whole;
    enum sw_vm_copy copied;
    struct sw_raw_sample sample; /* with its VM frames in the pose */
};

bool sw_grip_request(struct sw_grip *grip, struct sw_pose *pose)
{
    struct sw_thread *thread = pose->thread;
    thread->held = sw_tracer_request(&grip->tracer, &thread->task);
    if (thread->held)
        SW_VECTOR_PUSH(&grip->holds, {.pose = pose});
    return thread->held;
}

static void free_copy(struct sw_hold *hold)
{
    for (size_t i = 0; i < SW_COUNT(hold->sample.stack); i++)
        free((void *)hold->sample.stack[i].bytes);
    hold->sample = (struct sw_raw_sample){0};
}

static void copy(struct sw_grip *grip, struct sw_hold *hold)
{
    struct sw_intake *intake = &grip->subject->studio->intake;
    struct sw_thread *thread = hold->pose->thread;
    struct sw_process *process = thread->process;
    const struct sw_vm_stack *stack = &intake->sample.vm;
    hold->is_copied = true;
    free_copy(hold);
    hold->is_whole = sw_intake_copy_still(intake, thread) && process->vm;
    SW_VECTOR_RESERVE(&intake->weaver.vm_places, stack->count);
    struct sw_vm_place *places = intake->weaver.vm_places.items;
    hold->is_whole =
        hold->is_whole && process->vm->kind->resolve(process->vm, stack, sw_now_ns(), places);
    if (!hold->is_whole)
        return;
    if (hold->stop.tid) {
        const struct sw_mapping *mapping =
            sw_maps_find(&process->space.maps, hold->stop.registers.value[SW_REGISTER_SP]);
        if (!thread->stack_top && mapping)
            thread->stack_top = mapping->end;
        sw_intake_use_registers(intake, thread, &hold->stop.registers);
    }
    sw_pose_keep_frames(hold->pose, stack, places);
    hold->pose->is_known = hold->pose->lacks_c_frames = true; /* until it is woven */
    hold->pose->serial = ++grip->subject->sample_count;
    hold->pose->is_asleep = hold->stop.tid && sw_subject_wait_of(grip->subject, &hold->stop);
    hold->pose->call = hold->stop.call;
    hold->copied = intake->copied;
    hold->sample = intake->sample;
    hold->sample.c_frames_withheld = intake->native && !hold->stop.tid;
    for (size_t i = 0; i < SW_COUNT(hold->sample.stack); i++) {
        struct sw_stack_copy *part = &hold->sample.stack[i];
        part->bytes =
            part->size ? memcpy(sw_resize(NULL, part->size, 1), part->bytes, part->size) : NULL;
    }
}

/* Copies a thread if it has just stopped, and returns whether it had. */
static bool receive(struct sw_grip *grip, struct sw_hold *hold)
{
    const struct sw_task *task = &hold->pose->thread->task;
    struct sw_stop stop;
    if (hold->stop.tid || !sw_tracer_poll_thread(&grip->tracer, task->tid, &stop))
        return false;
    /* If its report woke us on its own processor, ptrace would wait a tick for it to leave. */
    if (grip->has_slept && sw_processor_is_shared(task))
        usleep(STEP_ASIDE_US);
    if (!sw_tracer_read(&stop))
        return false;
    hold->stop = stop;
    copy(grip, hold);
    return true;
}

static void await_stop(struct sw_grip *grip, uint64_t limit_ns)
{
    grip->has_slept = true;
    sw_tracer_wait(limit_ns);
}

void sw_grip_gather(struct sw_grip *grip)
{
    uint64_t start_ns = sw_now_ns();
    for (;;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &grip->holds)
            awaited |= !receive(grip, hold) && !hold->is_copied;
        uint64_t spent_ns = sw_now_ns() - start_ns;
        if (!awaited || spent_ns > GATHER_NS)
            break;
        if (spent_ns < SPIN_NS)
            sched_yield();
        else
            await_stop(grip, GATHER_NS - spent_ns);
    }
    SW_VECTOR_EACH (hold, &grip->holds)
        if (!hold->is_copied)
            copy(grip, hold);
}

static void release(struct sw_grip *grip, struct sw_hold *hold)
{
    if (!hold->stop.tid || !hold->pose->thread->held)
        return;
    sw_tracer_release(&grip->tracer, &hold->stop);
    hold->pose->thread->held = false;
}

/* Whether it is still to be expected. One that sleeps on can be read as it is. */
static bool await_straggler(struct sw_grip *grip, struct sw_hold *hold)
{
    struct sw_thread *thread = hold->pose->thread;
    struct sw_proc_status status;
    if (receive(grip, hold))
        release(grip, hold);
    if (!thread->held || !sw_proc_status(thread->task.tid, &status))
        return false;
    return status.state != 'Z' &&
           (status.state != 'D' ||
            sw_sleeper_sample(&grip->subject->studio->intake, thread) == SW_TASK_RUNNING);
}

void sw_grip_release(struct sw_grip *grip)
{
    SW_VECTOR_EACH (hold, &grip->holds)
        release(grip, hold);
    for (uint64_t until_ns = sw_now_ns() + STRAGGLE_NS; sw_now_ns() < until_ns;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &grip->holds)
            awaited |= await_straggler(grip, hold);
        if (!awaited)
            break;
        await_stop(grip, GATHER_NS);
    }
    sw_tracer_close(&grip->tracer);
}

static bool weave(struct sw_grip *grip, const struct sw_hold *hold)
{
    struct sw_intake *intake = &grip->subject->studio->intake;
    struct sw_pose *pose = hold->pose;
    if (pose->thread->asleep && !hold->stop.tid)
        return true; /* it slept on, and has been sampled so */
    if (!hold->is_whole || !pose->thread->process->vm)
        return false;
    struct sw_vm_stack own = intake->sample.vm;
    memcpy(own.frames, pose->stack.frames, pose->stack.count * sizeof *own.frames);
    intake->sample = hold->sample;
    intake->copied = hold->copied;
    bool is_woven =
        sw_intake_deliver(intake, pose->thread, pose->is_asleep ? &hold->stop.call : NULL);
    intake->sample = (struct sw_raw_sample){.vm = own};
    return is_woven;
}

bool sw_grip_develop(struct sw_grip *grip)
{
    bool is_sound = true;
    SW_VECTOR_EACH (hold, &grip->holds) {
        hold->pose->is_known = weave(grip, hold);
        hold->pose->thread->held = false;
        is_sound &= hold->pose->is_known;
        free_copy(hold);
    }
    SW_VECTOR_FREE(&grip->holds);
    return is_sound;
}
