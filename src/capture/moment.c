#include "capture/moment.h"

#include "capture/caution.h"
#include "capture/engine.h"
#include "capture/portrait.h"
#include "capture/probe.h"
#include "capture/sleeper.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/processor.h"
#include "os/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A thread that has a processor stops within the first. One that has not stopped after the second
 * has none, or is deep in the kernel; it will run no more of its own code, so nobody waits for it
 * but us, for the third. */
#define SPIN_NS (200 * SW_MICROSECOND)
#define GATHER_NS (1 * SW_MILLISECOND)
#define STRAGGLE_NS (2 * SW_SECOND)
#define SURVEY_NS (500 * SW_MILLISECOND)

enum {
    TRIES = 8,
    REFUSALS = 2,
    /* Sleepers that wake are sampled again. Among many, some always do. */
    PASSES = 6,
    PASSES_WHILE_HELD = 2,
    STEP_ASIDE_US = 10,
    SURVEY_ROUNDS = 3,
    REST_US = 50,
};

/* A thread that has been asked to stop. */
struct hold {
    struct sw_pose *pose;
    struct sw_stop stop; /* its `tid` is 0 until then */
    bool is_copied, is_whole;
    enum sw_vm_copy copied;
    struct sw_raw_sample sample; /* with its VM frames in the pose */
};

struct moment {
    struct sw_subject *subject;
    struct sw_intake *intake;
    bool may_stop, has_slept;
    bool is_thorough;  /* all that is to be read is rehearsed while the threads are held */
    pid_t refused_tid; /* a thread that we were not permitted to stop */
    struct sw_tracer tracer;
    SW_VECTOR(struct hold) holds;
};

static void note_status(struct sw_pose *pose, const struct sw_proc_status *status)
{
    pose->is_stopped = status->state == 'T' || status->state == 't';
    pose->is_uninterruptible = status->state == 'D';
}

static void list_threads(struct sw_subject *subject)
{
    sw_pids tids = {0};
    sw_proc_threads(subject->process->pid, &tids);
    SW_VECTOR_EACH (tid, &tids) {
        struct sw_proc_status status;
        if (!sw_subject_find(subject, *tid) && sw_proc_status(*tid, &status))
            note_status(sw_subject_add(subject, *tid, status.inner_id), &status);
    }
    SW_VECTOR_FREE(&tids);
}

/* Samples a thread if it is asleep, and returns whether it runs instead. */
static bool runs(struct moment *moment, struct sw_pose *pose)
{
    moment->intake->session->now_ns = sw_now_ns();
    enum sw_task_state state = sw_sleeper_sample(moment->intake, pose->thread);
    pose->is_known &= state == SW_TASK_RUNNING || state == SW_TASK_ASLEEP;
    return state == SW_TASK_RUNNING && moment->subject->process->vm;
}

/* Samples a running thread that must not be stopped; otherwise returns true. */
static bool can_stop(struct moment *moment, struct sw_thread *thread)
{
    bool allowed = moment->may_stop && sw_caution_judge(moment->intake, thread) == SW_VERDICT_STOP;
    if (!moment->may_stop || (allowed && sw_caution_is_wary(thread))) {
        sw_peek(moment->intake, thread);
        return false;
    }
    return allowed;
}

static bool holds_lock(struct moment *moment, struct sw_thread *thread)
{
    return !sw_intake_copy(moment->intake, thread, false) || moment->intake->sample.vm.holds_lock;
}

/* The first perf event is slow to open, and a thread that is simply stopped needs none. */
static void try_perf(struct moment *moment)
{
    struct sw_studio *studio = moment->subject->studio;
    if (!studio->has_tried_perf && moment->may_stop && moment->intake->native)
        studio->session.perf = sw_probe_rights(&studio->perf_keeper);
    studio->has_tried_perf = true;
}

/* Samples every thread without a stop, which fills the caches, and watches those that run until
 * it is known whether they can be stopped. */
static void survey(struct moment *moment)
{
    uint64_t until_ns = sw_now_ns() + SURVEY_NS;
    for (int round = 1;; round++) {
        bool any_runs = false;
        bool in_doubt = false;
        SW_VECTOR_EACH (pose, &moment->subject->poses) {
            if (!runs(moment, pose))
                continue;
            any_runs = true;
            if (!holds_lock(moment, pose->thread))
                try_perf(moment);
            if (can_stop(moment, pose->thread))
                sw_peek(moment->intake, pose->thread);
            else
                try_perf(moment);
            in_doubt |= pose->thread->doubtful_site || pose->thread->awaited;
        }
        if (!any_runs || !moment->may_stop || (round >= SURVEY_ROUNDS && !in_doubt) ||
            sw_now_ns() > until_ns)
            return;
        usleep(REST_US);
    }
}

static void request(struct moment *moment, struct sw_pose *pose)
{
    struct sw_thread *thread = pose->thread;
    thread->held = sw_tracer_request(&moment->tracer, &thread->task);
    if (!thread->held && errno == EPERM)
        moment->refused_tid = thread->task.tid;
    if (thread->held)
        SW_VECTOR_PUSH(&moment->holds, {.pose = pose});
    else
        sw_peek(moment->intake, thread);
}

/* Python cannot enter a large write once the GIL's holder is stopped, so that one comes first.
 * Taking its processor keeps it from slipping into one between our judgement and the stop. */
static void stop_holder(struct moment *moment, struct sw_pose *pose)
{
    struct sw_processors before;
    bool has_joined = sw_processor_join(&pose->thread->task, &before);
    if (runs(moment, pose) && holds_lock(moment, pose->thread) && can_stop(moment, pose->thread))
        request(moment, pose);
    if (has_joined)
        sw_processor_leave(&before);
}

static void stop_runners(struct moment *moment)
{
    SW_VECTOR(struct sw_pose *) runners = {0};
    SW_VECTOR_EACH (pose, &moment->subject->poses)
        if (!pose->thread->held && runs(moment, pose))
            SW_VECTOR_PUSH(&runners, pose);
    SW_VECTOR_EACH (pose, &runners)
        if (moment->may_stop && !moment->holds.count && holds_lock(moment, (*pose)->thread))
            stop_holder(moment, *pose);
    SW_VECTOR_EACH (pose, &runners)
        if (!(*pose)->thread->held && runs(moment, *pose) && can_stop(moment, (*pose)->thread))
            request(moment, *pose);
    SW_VECTOR_FREE(&runners);
}

static void free_copy(struct hold *hold)
{
    for (size_t i = 0; i < SW_COUNT(hold->sample.stack); i++)
        free((void *)hold->sample.stack[i].bytes);
    hold->sample = (struct sw_raw_sample){0};
}

static void copy(struct moment *moment, struct hold *hold)
{
    struct sw_intake *intake = moment->intake;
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
    hold->pose->is_known = true;
    hold->pose->serial = ++moment->subject->sample_count;
    hold->pose->is_asleep = hold->stop.tid && sw_subject_wait_of(moment->subject, &hold->stop);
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
static bool receive(struct moment *moment, struct hold *hold)
{
    const struct sw_task *task = &hold->pose->thread->task;
    struct sw_stop stop;
    if (hold->stop.tid || !sw_tracer_poll_thread(&moment->tracer, task->tid, &stop))
        return false;
    /* If its report woke us on its own processor, ptrace would wait a tick for it to leave. */
    if (moment->has_slept && sw_processor_is_shared(task))
        usleep(STEP_ASIDE_US);
    if (!sw_tracer_read(&stop))
        return false;
    hold->stop = stop;
    copy(moment, hold);
    return true;
}

static void await_stop(struct moment *moment, uint64_t limit_ns)
{
    moment->has_slept = true;
    sw_tracer_wait(limit_ns);
}

static void gather(struct moment *moment)
{
    uint64_t start_ns = sw_now_ns();
    for (;;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &moment->holds)
            awaited |= !receive(moment, hold) && !hold->is_copied;
        uint64_t spent_ns = sw_now_ns() - start_ns;
        if (!awaited || spent_ns > GATHER_NS)
            break;
        if (spent_ns < SPIN_NS)
            sched_yield();
        else
            await_stop(moment, GATHER_NS - spent_ns);
    }
    SW_VECTOR_EACH (hold, &moment->holds)
        if (!hold->is_copied)
            copy(moment, hold);
}

static bool has_moved(struct sw_thread *thread)
{
    if (thread->held)
        return false;
    if (!thread->asleep)
        return true;
    struct sw_sleep sleep;
    if (!thread->turns) /* the kernel keeps no count */
        return sw_task_look(&thread->task, &sleep) != SW_TASK_ASLEEP;
    return sw_task_turns(&thread->task) != thread->turns;
}

/* The sample of a thread that has slept with the GIL ever since, or NULL. */
static const struct sw_pose *find_sleeping_holder(struct sw_subject *subject)
{
    SW_VECTOR_EACH (pose, &subject->poses)
        if (pose->is_known && pose->state == SW_STATE_BLOCKED_WITH_GIL && !pose->has_moved)
            return pose;
    return NULL;
}

/* Marks the threads that have run since they were sampled. Returns whether none of them matters. */
static bool is_settled(struct sw_subject *subject)
{
    SW_VECTOR_EACH (pose, &subject->poses)
        pose->has_moved = pose->is_known && has_moved(pose->thread);
    /* The GIL's waiters wake all the time, but get nowhere unless its holder does. */
    const struct sw_pose *holder = find_sleeping_holder(subject);
    bool settled = true;
    SW_VECTOR_EACH (pose, &subject->poses) {
        bool waits = pose->state == SW_STATE_GIL_WAIT;
        pose->has_moved &= !(waits && holder && pose->serial > holder->serial);
        settled &= !(pose->has_moved && pose->is_asleep && (holder || !waits));
    }
    return settled;
}

static void release(struct moment *moment, struct hold *hold)
{
    if (!hold->stop.tid || !hold->pose->thread->held)
        return;
    sw_tracer_release(&moment->tracer, &hold->stop);
    hold->pose->thread->held = false;
}

/* Whether it is still to be expected. One that sleeps on can be read as it is. */
static bool await_straggler(struct moment *moment, struct hold *hold)
{
    struct sw_thread *thread = hold->pose->thread;
    struct sw_proc_status status;
    if (receive(moment, hold))
        release(moment, hold);
    if (!thread->held || !sw_proc_status(thread->task.tid, &status))
        return false;
    return status.state != 'Z' && (status.state != 'D' || runs(moment, hold->pose));
}

static void release_all(struct moment *moment)
{
    SW_VECTOR_EACH (hold, &moment->holds)
        release(moment, hold);
    for (uint64_t until_ns = sw_now_ns() + STRAGGLE_NS; sw_now_ns() < until_ns;) {
        bool awaited = false;
        SW_VECTOR_EACH (hold, &moment->holds)
            awaited |= await_straggler(moment, hold);
        if (!awaited)
            break;
        await_stop(moment, GATHER_NS);
    }
}

/* On a thread of its own, since only the end of that lets go of one that has never stopped. */
static void *hold_still(void *argument)
{
    struct moment *moment = argument;
    uint64_t rehearsed = moment->subject->sample_count;
    sw_processor_be_prompt(true);
    for (int pass = 1; pass <= (moment->holds.count ? PASSES_WHILE_HELD : PASSES); pass++) {
        stop_runners(moment);
        gather(moment);
        sw_frozen_renew(&moment->subject->frozen);
        if (moment->is_thorough)
            sw_portrait_rehearse(moment->subject);
        else
            sw_portrait_rehearse_since(moment->subject, rehearsed);
        if (is_settled(moment->subject))
            break;
    }
    release_all(moment);
    sw_tracer_close(&moment->tracer);
    return NULL;
}

static bool weave(struct moment *moment, const struct hold *hold)
{
    struct sw_intake *intake = moment->intake;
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

/* Returns whether all that was copied is sound. */
static bool develop(struct moment *moment)
{
    bool is_sound = true;
    SW_VECTOR_EACH (hold, &moment->holds) {
        hold->pose->is_known = weave(moment, hold);
        hold->pose->thread->held = false;
        is_sound &= hold->pose->is_known;
        free_copy(hold);
    }
    SW_VECTOR_FREE(&moment->holds);
    return is_sound;
}

static bool try_moment(struct moment *moment)
{
    struct sw_sentinel *sentinel = &moment->intake->session->sentinel;
    if (moment->may_stop && !sentinel->shared)
        sw_sentinel_start(sentinel);
    moment->tracer = (struct sw_tracer){.sentinel = sentinel};
    moment->refused_tid = 0;
    /* A signal that ends or stops us has to wait until the target is let go. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* see binary/file_view.h */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, hold_still, moment) == 0)
        pthread_join(thread, NULL);
    else
        hold_still(moment);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return develop(moment);
}

/* A thread that ran may have led a sleeper's locks or variables to pages that were not copied. */
static bool has_all_pages(struct sw_subject *subject, uint64_t rehearsed)
{
    size_t count = subject->frozen.pages.count;
    if (subject->sample_count > rehearsed)
        sw_portrait_rehearse(subject);
    return subject->frozen.pages.count == count;
}

/* No living thread is left out, however it stands. */
static void complete(struct sw_subject *subject, struct sw_pose *pose)
{
    struct sw_task *task = &pose->thread->task;
    struct sw_sleep sleep = {0};
    enum sw_task_state state = pose->is_known ? SW_TASK_GONE : sw_task_look(task, &sleep);
    struct sw_registers registers = {.known = SW_SP_AND_PC};
    registers.value[SW_REGISTER_SP] = sleep.sp;
    registers.value[SW_REGISTER_PC] = sleep.pc;
    pose->has_moved |= !pose->is_known;
    if (state == SW_TASK_ASLEEP)
        sw_subject_salvage(subject, pose, &registers, &sleep.call);
    else if (state == SW_TASK_RUNNING)
        sw_subject_salvage(subject, pose, NULL, NULL);
    /* What was so only for a moment is not worth saying. */
    struct sw_proc_status status = {0};
    bool is_odd = pose->is_stopped || pose->is_uninterruptible || pose->call.number < 0;
    if (is_odd && pose->is_asleep)
        sw_proc_status(task->tid, &status);
    note_status(pose, &status);
}

static void explain_refusal(struct sw_subject *subject, pid_t tid)
{
    struct sw_proc_status status = {0};
    char name[32];
    sw_proc_status(tid, &status);
    sw_proc_thread_name(status.tracer, name, sizeof name);
    SW_AUTO_FREE char *cause = status.tracer
                                   ? sw_format_text("is traced by %s (%d)", name, status.tracer)
                                   : sw_copy_text("may not be traced");
    sw_dump_warn(subject->studio->dump,
                 "process %d %s, so its running threads were read as by --nonblocking",
                 subject->process->pid, cause);
}

bool sw_moment_take(struct sw_subject *subject, bool may_stop)
{
    struct moment moment = {subject, &subject->studio->intake, may_stop, .holds = {0}};
    struct sw_process *process = subject->process;
    uint32_t generation = process->generation;
    for (int tries = TRIES; process->generation == generation; tries--) {
        list_threads(subject);
        moment.may_stop &= tries > 0;
        survey(&moment);
        if (process->generation != generation)
            break;
        sw_portrait_rehearse(subject);
        uint64_t rehearsed = subject->sample_count;
        /* A recorder has a thread only for moments, so one refusal proves nothing. */
        if (!try_moment(&moment) || (moment.refused_tid && tries > TRIES - REFUSALS))
            continue;
        if (moment.is_thorough || !moment.may_stop || has_all_pages(subject, rehearsed))
            break;
        moment.is_thorough = true;
    }
    SW_VECTOR_EACH (pose, &subject->poses)
        if (process->generation == generation)
            complete(subject, pose);
    if (moment.refused_tid)
        explain_refusal(subject, moment.refused_tid);
    return process->generation == generation;
}
