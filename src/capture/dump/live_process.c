#include "capture/dump/live_process.h"

#include "base/clock.h"
#include "capture/dump/description.h"
#include "capture/dump/held_threads.h"
#include "capture/engines/engine.h"
#include "capture/engines/probe.h"
#include "capture/engines/sleeper.h"
#include "capture/engines/stop_safety.h"
#include "os/proc.h"
#include "os/processor.h"
#include "os/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define WATCH_NS (2 * SW_MILLISECOND) /* of the thread's own time */
#define ALL_WATCHES_NS (300 * SW_MILLISECOND)

enum {
    TRIES = 8,
    DOUBTS = 3,
    /* Sleepers that wake are sampled again. Among many, some always do. */
    PASSES = 6,
    PASSES_WHILE_HELD = 2,
    PIPE_SIZE = 65536, /* a smaller write is cut short only in a sleep */
    LOOKS = 24,
    QUIET_LOOKS = 2,
    REST_US = 50,
};

struct attempt {
    struct sw_dump_target *target;
    struct sw_intake *intake;
    bool may_stop;
    bool is_thorough;  /* all that is to be read is rehearsed while the threads are held */
    pid_t refused_tid; /* a thread that we were not permitted to stop */
    struct sw_held_threads held;
};

static void note_status(struct sw_latest_sample *latest, const struct sw_proc_status *status)
{
    latest->is_stopped = status->state == 'T' || status->state == 't';
    latest->is_uninterruptible = status->state == 'D';
}

static void list_threads(struct sw_dump_target *target)
{
    sw_pids tids = {0};
    sw_proc_threads(target->process->pid, &tids);
    SW_VECTOR_EACH (tid, &tids) {
        struct sw_proc_status status;
        if (!sw_dump_target_find(target, *tid) && sw_proc_status(*tid, &status))
            note_status(sw_dump_target_add(target, *tid, status.inner_id), &status);
    }
    SW_VECTOR_FREE(&tids);
}

/* Samples a thread if it is asleep, and returns whether it runs instead. */
static bool runs(struct attempt *attempt, struct sw_latest_sample *latest)
{
    attempt->intake->session->now_ns = sw_now_ns();
    enum sw_task_state state = sw_sleeper_sample(attempt->intake, latest->thread);
    latest->is_known &= state == SW_TASK_RUNNING || state == SW_TASK_ASLEEP;
    return state == SW_TASK_RUNNING && attempt->target->process->vm;
}

/* Samples a running thread that must not be stopped; otherwise returns true. */
static bool can_stop(struct attempt *attempt, struct sw_thread *thread)
{
    bool allowed =
        attempt->may_stop && sw_stop_safety_judge(attempt->intake, thread) == SW_VERDICT_STOP;
    if (!attempt->may_stop || (allowed && sw_stop_safety_is_wary(thread))) {
        sw_peek_sample(attempt->intake, thread);
        return false;
    }
    return allowed;
}

static bool holds_lock(struct attempt *attempt, struct sw_thread *thread)
{
    return !sw_intake_copy(attempt->intake, thread, false) || attempt->intake->sample.vm.holds_lock;
}

/* The first perf event is slow to open, and a thread that is simply stopped needs none. */
static void try_perf(struct attempt *attempt)
{
    struct sw_dump_context *context = attempt->target->context;
    if (!context->has_tried_perf && attempt->may_stop && attempt->intake->native)
        context->session.perf = sw_probe_rights(&context->perf_keeper);
    context->has_tried_perf = true;
}

/* Whether it is too early to say that a running thread makes no large writes. They show in its
 * counts, or else in finding it asleep in one. */
static bool is_unfamiliar(struct sw_latest_sample *latest)
{
    struct sw_thread *thread = latest->thread;
    struct sw_task_work work = sw_task_work(&thread->task);
    if (!latest->looks++)
        latest->first_work = work;
    const struct sw_task_work *first = &latest->first_work;
    if (work.writes > first->writes &&
        (work.written - first->written) / (work.writes - first->writes) > PIPE_SIZE)
        thread->wary_until_ns = UINT64_MAX;
    if (work.run_ns && work.sleeps == first->sleeps)
        return work.run_ns - first->run_ns < WATCH_NS;
    return latest->looks < LOOKS;
}

/* Samples a thread, and returns whether it has to be watched for longer. */
static bool watch(struct attempt *attempt, struct sw_latest_sample *latest)
{
    struct sw_thread *thread = latest->thread;
    if (!runs(attempt, latest))
        return latest->looks && latest->looks++ < LOOKS && !sw_stop_safety_is_wary(thread);
    if (!holds_lock(attempt, thread))
        try_perf(attempt);
    if (can_stop(attempt, thread))
        sw_peek_sample(attempt->intake, thread);
    else
        try_perf(attempt);
    return (is_unfamiliar(latest) && !sw_stop_safety_is_wary(thread)) || thread->doubtful_site ||
           thread->awaited;
}

/* Samples every thread without a stop, which fills the caches. One that runs is watched until it
 * is known whether it can be stopped. */
static void sample_unstopped(struct attempt *attempt)
{
    uint64_t until_ns = sw_now_ns() + ALL_WATCHES_NS;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        SW_VECTOR_EACH (latest, &attempt->target->samples)
            if (latest->looks || latest->thread->quiet_ticks < QUIET_LOOKS)
                goes_on |= watch(attempt, latest);
        goes_on &= attempt->may_stop && sw_now_ns() < until_ns;
        if (goes_on)
            usleep(REST_US);
    }
}

static void request(struct attempt *attempt, struct sw_latest_sample *latest)
{
    if (sw_held_threads_request(&attempt->held, latest))
        return;
    if (errno == EPERM)
        attempt->refused_tid = latest->thread->task.tid;
    sw_peek_sample(attempt->intake, latest->thread);
}

/* Python cannot enter a large write once the GIL's holder is stopped, so that one comes first.
 * Taking its processor keeps it from slipping into one between our judgement and the stop. */
static void stop_holder(struct attempt *attempt, struct sw_latest_sample *latest)
{
    struct sw_processors before;
    bool has_joined = sw_processor_join(&latest->thread->task, &before);
    if (runs(attempt, latest) && holds_lock(attempt, latest->thread) &&
        can_stop(attempt, latest->thread))
        request(attempt, latest);
    if (has_joined)
        sw_processor_leave(&before);
}

static void stop_runners(struct attempt *attempt)
{
    SW_VECTOR(struct sw_latest_sample *) runners = {0};
    SW_VECTOR_EACH (latest, &attempt->target->samples)
        if (!latest->thread->held && runs(attempt, latest))
            SW_VECTOR_PUSH(&runners, latest);
    SW_VECTOR_EACH (latest, &runners)
        if (attempt->may_stop && !attempt->held.holds.count &&
            holds_lock(attempt, (*latest)->thread))
            stop_holder(attempt, *latest);
    SW_VECTOR_EACH (latest, &runners)
        if (!(*latest)->thread->held && runs(attempt, *latest) &&
            can_stop(attempt, (*latest)->thread))
            request(attempt, *latest);
    SW_VECTOR_FREE(&runners);
}

/* The sample of a thread that has slept with the GIL ever since, or NULL. */
static const struct sw_latest_sample *find_sleeping_holder(struct sw_dump_target *target)
{
    SW_VECTOR_EACH (latest, &target->samples)
        if (latest->is_known && latest->state == SW_STATE_BLOCKED_WITH_GIL && !latest->has_moved)
            return latest;
    return NULL;
}

/* Marks the threads that have run since they were sampled. Returns whether none of them matters. */
static bool is_settled(struct sw_dump_target *target)
{
    SW_VECTOR_EACH (latest, &target->samples)
        latest->has_moved =
            latest->is_known && !latest->thread->held && !sw_latest_sample_sleeps_on(latest);
    /* The GIL's waiters wake all the time, but get nowhere unless its holder does. */
    const struct sw_latest_sample *holder = find_sleeping_holder(target);
    bool settled = true;
    SW_VECTOR_EACH (latest, &target->samples) {
        bool waits = latest->state == SW_STATE_GIL_WAIT;
        latest->has_moved &= !(waits && holder && latest->serial > holder->serial);
        settled &= !(latest->has_moved && latest->is_asleep && (holder || !waits));
    }
    return settled;
}

static void *hold_still(void *argument)
{
    struct attempt *attempt = argument;
    uint64_t rehearsed = attempt->target->sample_count;
    sw_processor_be_prompt(true);
    for (int pass = 1; pass <= (attempt->held.holds.count ? PASSES_WHILE_HELD : PASSES); pass++) {
        stop_runners(attempt);
        sw_held_threads_gather(&attempt->held);
        sw_frozen_renew(&attempt->target->frozen);
        if (attempt->is_thorough)
            sw_description_rehearse(attempt->target);
        else
            sw_description_rehearse_since(attempt->target, rehearsed);
        if (is_settled(attempt->target))
            break;
    }
    sw_held_threads_release(&attempt->held);
    return NULL;
}

static bool make_attempt(struct attempt *attempt)
{
    struct sw_sentinel *sentinel = &attempt->intake->session->sentinel;
    if (attempt->may_stop && !sentinel->shared)
        sw_sentinel_start(sentinel);
    attempt->held =
        (struct sw_held_threads){.target = attempt->target, .tracer.sentinel = sentinel};
    attempt->refused_tid = 0;
    /* A signal that ends or stops us has to wait until the target is let go. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* see binary/file_view.h */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, hold_still, attempt) == 0)
        pthread_join(thread, NULL);
    else
        hold_still(attempt);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return sw_held_threads_weave(&attempt->held);
}

/* A deadlock on the GIL shows only if its waiter is not caught between two of its waits. */
static bool may_hide_deadlock(struct sw_dump_target *target)
{
    const struct sw_latest_sample *holder = find_sleeping_holder(target);
    if (!holder || !sw_system_call_futex(&holder->call))
        return false;
    SW_VECTOR_EACH (latest, &target->samples)
        if (latest->id && (latest->state == SW_STATE_NO_GIL || latest->has_moved))
            return true;
    return false;
}

/* Whether another try may well be better. */
static bool is_doubtful(const struct attempt *attempt)
{
    size_t holders = 0;
    bool holder_moved = false;
    bool lacks_c_frames = false;
    SW_VECTOR_EACH (latest, &attempt->target->samples) {
        holders += latest->is_known && latest->stack.holds_lock;
        holder_moved |= latest->has_moved && latest->stack.holds_lock;
        lacks_c_frames |=
            latest->is_known && latest->lacks_c_frames && latest->state == SW_STATE_NO_GIL;
    }
    /* A recorder has a thread only for moments, and the GIL may have passed between two samples. */
    return attempt->refused_tid || (holder_moved && holders > 1) ||
           (lacks_c_frames && attempt->may_stop) || may_hide_deadlock(attempt->target);
}

/* A thread that ran may have led a sleeper's locks or variables to pages that were not copied. */
static bool has_all_pages(struct sw_dump_target *target, uint64_t rehearsed)
{
    size_t count = target->frozen.pages.count;
    if (target->sample_count > rehearsed)
        sw_description_rehearse(target);
    return target->frozen.pages.count == count;
}

/* No living thread is left out, however it stands. */
static void complete(struct sw_dump_target *target, struct sw_latest_sample *latest)
{
    struct sw_task *task = &latest->thread->task;
    struct sw_sleep sleep = {0};
    enum sw_task_state state = latest->is_known ? SW_TASK_GONE : sw_task_look(task, &sleep);
    struct sw_registers registers = sw_sleeper_registers(&sleep);
    latest->has_moved |= !latest->is_known;
    if (state == SW_TASK_ASLEEP)
        sw_dump_target_salvage(target, latest, &registers, &sleep.call);
    else if (state == SW_TASK_RUNNING)
        sw_dump_target_salvage(target, latest, NULL, NULL);
    /* What was so only for a moment is not worth saying. */
    struct sw_proc_status status = {0};
    bool is_odd = latest->is_stopped || latest->is_uninterruptible || latest->call.number < 0;
    if (is_odd && latest->is_asleep)
        sw_proc_status(task->tid, &status);
    note_status(latest, &status);
}

static void explain_refusal(struct sw_dump_target *target, pid_t tid)
{
    struct sw_proc_status status = {0};
    char name[32];
    sw_proc_status(tid, &status);
    sw_proc_thread_name(status.tracer, name, sizeof name);
    SW_AUTO_FREE char *cause = status.tracer
                                   ? sw_format_text("is traced by %s (%d)", name, status.tracer)
                                   : sw_copy_text("may not be traced");
    sw_dump_warn(target->context->dump,
                 "process %d %s, so its running threads were read as by --nonblocking",
                 target->process->pid, cause);
}

bool sw_live_process_sample(struct sw_dump_target *target, bool may_stop)
{
    struct attempt attempt = {target, &target->context->intake, may_stop, .held = {0}};
    for (int tries = TRIES; !sw_dump_target_has_changed(target); tries--) {
        list_threads(target);
        attempt.may_stop &= tries > 0;
        sample_unstopped(&attempt);
        if (sw_dump_target_has_changed(target))
            break;
        sw_description_rehearse(target);
        uint64_t rehearsed = target->sample_count;
        if (!make_attempt(&attempt) || (tries > TRIES - DOUBTS && is_doubtful(&attempt)))
            continue;
        if (attempt.is_thorough || !attempt.may_stop || has_all_pages(target, rehearsed))
            break;
        attempt.is_thorough = true;
    }
    SW_VECTOR_EACH (latest, &target->samples)
        if (!sw_dump_target_has_changed(target))
            complete(target, latest);
    if (attempt.refused_tid)
        explain_refusal(target, attempt.refused_tid);
    return !sw_dump_target_has_changed(target);
}
