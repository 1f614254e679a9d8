#include "capture/dump/held_threads.h"

#include "base/clock.h"
#include "capture/engines/sleeper.h"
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

struct sw_held_thread {
    struct sw_latest_sample *latest;
    struct sw_stop stop; /* its `tid` is 0 until the thread has stopped */
    bool is_copied, is_whole;
    enum sw_vm_copy copied;
    struct sw_raw_sample sample; /* with its VM frames in `latest` */
};

bool sw_held_threads_request(struct sw_held_threads *held, struct sw_latest_sample *latest)
{
    struct sw_thread *thread = latest->thread;
    thread->held = sw_tracer_request(&held->tracer, &thread->task);
    if (thread->held)
        SW_VECTOR_PUSH(&held->holds, {.latest = latest});
    return thread->held;
}

static void free_copy(struct sw_held_thread *hold)
{
    for (size_t i = 0; i < SW_COUNT(hold->sample.stack); i++)
        free((void *)hold->sample.stack[i].bytes);
    hold->sample = (struct sw_raw_sample){0};
}

static void copy(struct sw_held_threads *held, struct sw_held_thread *hold)
{
    struct sw_intake *intake = &held->target->context->intake;
    struct sw_thread *thread = hold->latest->thread;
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
    sw_latest_sample_keep_frames(hold->latest, stack, places);
    hold->latest->is_known = hold->latest->lacks_c_frames = true; /* until it is woven */
    hold->latest->serial = ++held->target->sample_count;
    hold->latest->is_asleep = hold->stop.tid && sw_dump_target_wait_of(held->target, &hold->stop);
    hold->latest->call = hold->stop.call;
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
static bool receive(struct sw_held_threads *held, struct sw_held_thread *hold)
{
    const struct sw_task *task = &hold->latest->thread->task;
    struct sw_stop stop;
    if (hold->stop.tid || !sw_tracer_poll_thread(&held->tracer, task->tid, &stop))
        return false;
    /* If its report woke us on its own processor, ptrace would wait a tick for it to leave. */
    if (held->has_slept && sw_processor_is_shared(task))
        usleep(STEP_ASIDE_US);
    if (!sw_tracer_read(&stop))
        return false;
    hold->stop = stop;
    copy(held, hold);
    return true;
}

static void await_stop(struct sw_held_threads *held, uint64_t limit_ns)
{
    held->has_slept = true;
    sw_tracer_wait(limit_ns);
}

void sw_held_threads_gather(struct sw_held_threads *held)
{
    uint64_t start_ns = sw_now_ns();
    for (;;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &held->holds)
            awaited |= !receive(held, hold) && !hold->is_copied;
        uint64_t spent_ns = sw_now_ns() - start_ns;
        if (!awaited || spent_ns > GATHER_NS)
            break;
        if (spent_ns < SPIN_NS)
            sched_yield();
        else
            await_stop(held, GATHER_NS - spent_ns);
    }
    SW_VECTOR_EACH (hold, &held->holds)
        if (!hold->is_copied)
            copy(held, hold);
}

static void release(struct sw_held_threads *held, struct sw_held_thread *hold)
{
    if (!hold->stop.tid || !hold->latest->thread->held)
        return;
    sw_tracer_release(&held->tracer, &hold->stop);
    hold->latest->thread->held = false;
}

/* Whether it is still to be expected. One that sleeps on can be read as it is. */
static bool await_straggler(struct sw_held_threads *held, struct sw_held_thread *hold)
{
    struct sw_thread *thread = hold->latest->thread;
    struct sw_proc_status status;
    if (receive(held, hold))
        release(held, hold);
    if (!thread->held || !sw_proc_status(thread->task.tid, &status))
        return false;
    return status.state != 'Z' &&
           (status.state != 'D' ||
            sw_sleeper_sample(&held->target->context->intake, thread) == SW_TASK_RUNNING);
}

void sw_held_threads_release(struct sw_held_threads *held)
{
    SW_VECTOR_EACH (hold, &held->holds)
        release(held, hold);
    for (uint64_t until_ns = sw_now_ns() + STRAGGLE_NS; sw_now_ns() < until_ns;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &held->holds)
            awaited |= await_straggler(held, hold);
        if (!awaited)
            break;
        await_stop(held, GATHER_NS);
    }
    sw_tracer_close(&held->tracer);
}

static bool weave(struct sw_held_threads *held, const struct sw_held_thread *hold)
{
    struct sw_intake *intake = &held->target->context->intake;
    struct sw_latest_sample *latest = hold->latest;
    if (latest->thread->asleep && !hold->stop.tid)
        return true; /* it slept on, and has been sampled so */
    if (!hold->is_whole || !latest->thread->process->vm)
        return false;
    struct sw_vm_stack own = intake->sample.vm;
    memcpy(own.frames, latest->stack.frames, latest->stack.count * sizeof *own.frames);
    intake->sample = hold->sample;
    intake->copied = hold->copied;
    bool is_woven =
        sw_intake_deliver(intake, latest->thread, latest->is_asleep ? &hold->stop.call : NULL);
    intake->sample = (struct sw_raw_sample){.vm = own};
    return is_woven;
}

bool sw_held_threads_weave(struct sw_held_threads *held)
{
    bool is_sound = true;
    SW_VECTOR_EACH (hold, &held->holds) {
        hold->latest->is_known = weave(held, hold);
        hold->latest->thread->held = false;
        is_sound &= hold->latest->is_known;
        free_copy(hold);
    }
    SW_VECTOR_FREE(&held->holds);
    return is_sound;
}
