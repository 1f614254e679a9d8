#include "capture/dump/moment.h"

#include "capture/dump/grip.h"
#include "capture/dump/portrait.h"
#include "capture/engines/caution.h"
#include "capture/engines/engine.h"
#include "capture/engines/probe.h"
#include "capture/engines/sleeper.h"
#include "os/clock.h"
#include "os/proc.h"
#include "os/processor.h"
#include "os/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define WATCH_NS (2 * SW_MILLISECOND) /* of the thread's own time */
#define SURVEY_NS (300 * SW_MILLISECOND)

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

struct moment {
    struct sw_subject *subject;
    struct sw_intake *intake;
    bool may_stop;
    bool is_thorough;  /* all that is to be read is rehearsed while the threads are held */
    pid_t refused_tid; /* a thread that we were not permitted to stop */
    struct sw_grip grip;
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

/* Whether it is too early to say that a running thread makes no large writes. They show in its
 * counts, or else in finding it asleep in one. */
static bool is_unfamiliar(struct sw_pose *pose)
{
    struct sw_thread *thread = pose->thread;
    struct sw_task_work work = sw_task_work(&thread->task);
    if (!pose->looks++)
        pose->first_work = work;
    const struct sw_task_work *first = &pose->first_work;
    if (work.writes > first->writes &&
        (work.written - first->written) / (work.writes - first->writes) > PIPE_SIZE)
        thread->wary_until_ns = UINT64_MAX;
    if (work.run_ns && work.sleeps == first->sleeps)
        return work.run_ns - first->run_ns < WATCH_NS;
    return pose->looks < LOOKS;
}

/* Samples a thread, and returns whether it has to be watched for longer. */
static bool watch(struct moment *moment, struct sw_pose *pose)
{
    struct sw_thread *thread = pose->thread;
    if (!runs(moment, pose))
        return pose->looks && pose->looks++ < LOOKS && !sw_caution_is_wary(thread);
    if (!holds_lock(moment, thread))
        try_perf(moment);
    if (can_stop(moment, thread))
        sw_peek(moment->intake, thread);
    else
        try_perf(moment);
    return (is_unfamiliar(pose) && !sw_caution_is_wary(thread)) || thread->doubtful_site ||
           thread->awaited;
}

/* Samples every thread without a stop, which fills the caches. One that runs is watched until it
 * is known whether it can be stopped. */
static void survey(struct moment *moment)
{
    uint64_t until_ns = sw_now_ns() + SURVEY_NS;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        SW_VECTOR_EACH (pose, &moment->subject->poses)
            if (pose->looks || pose->thread->quiet_ticks < QUIET_LOOKS)
                goes_on |= watch(moment, pose);
        goes_on &= moment->may_stop && sw_now_ns() < until_ns;
        if (goes_on)
            usleep(REST_US);
    }
}

static void request(struct moment *moment, struct sw_pose *pose)
{
    if (sw_grip_request(&moment->grip, pose))
        return;
    if (errno == EPERM)
        moment->refused_tid = pose->thread->task.tid;
    sw_peek(moment->intake, pose->thread);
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
        if (moment->may_stop && !moment->grip.holds.count && holds_lock(moment, (*pose)->thread))
            stop_holder(moment, *pose);
    SW_VECTOR_EACH (pose, &runners)
        if (!(*pose)->thread->held && runs(moment, *pose) && can_stop(moment, (*pose)->thread))
            request(moment, *pose);
    SW_VECTOR_FREE(&runners);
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
        pose->has_moved = pose->is_known && !pose->thread->held && !sw_pose_sleeps_on(pose);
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

static void *hold_still(void *argument)
{
    struct moment *moment = argument;
    uint64_t rehearsed = moment->subject->sample_count;
    sw_processor_be_prompt(true);
    for (int pass = 1; pass <= (moment->grip.holds.count ? PASSES_WHILE_HELD : PASSES); pass++) {
        stop_runners(moment);
        sw_grip_gather(&moment->grip);
        sw_frozen_renew(&moment->subject->frozen);
        if (moment->is_thorough)
            sw_portrait_rehearse(moment->subject);
        else
            sw_portrait_rehearse_since(moment->subject, rehearsed);
        if (is_settled(moment->subject))
            break;
    }
    sw_grip_release(&moment->grip);
    return NULL;
}

static bool try_moment(struct moment *moment)
{
    struct sw_sentinel *sentinel = &moment->intake->session->sentinel;
    if (moment->may_stop && !sentinel->shared)
        sw_sentinel_start(sentinel);
    moment->grip = (struct sw_grip){.subject = moment->subject, .tracer.sentinel = sentinel};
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
    return sw_grip_develop(&moment->grip);
}

/* A deadlock on the GIL shows only if its waiter is not caught between two of its waits. */
static bool may_hide_deadlock(struct sw_subject *subject)
{
    const struct sw_pose *holder = find_sleeping_holder(subject);
    if (!holder || !sw_system_call_futex(&holder->call))
        return false;
    SW_VECTOR_EACH (pose, &subject->poses)
        if (pose->id && (pose->state == SW_STATE_NO_GIL || pose->has_moved))
            return true;
    return false;
}

/* Whether another try may well be better. */
static bool is_doubtful(const struct moment *moment)
{
    size_t holders = 0;
    bool holder_moved = false;
    bool lacks_c_frames = false;
    SW_VECTOR_EACH (pose, &moment->subject->poses) {
        holders += pose->is_known && pose->stack.holds_lock;
        holder_moved |= pose->has_moved && pose->stack.holds_lock;
        lacks_c_frames |= pose->is_known && pose->lacks_c_frames && pose->state == SW_STATE_NO_GIL;
    }
    /* A recorder has a thread only for moments, and the GIL may have passed between two samples. */
    return moment->refused_tid || (holder_moved && holders > 1) ||
           (lacks_c_frames && moment->may_stop) || may_hide_deadlock(moment->subject);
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
    struct sw_registers registers = sw_sleeper_registers(&sleep);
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
    struct moment moment = {subject, &subject->studio->intake, may_stop, .grip = {0}};
    for (int tries = TRIES; !sw_subject_has_changed(subject); tries--) {
        list_threads(subject);
        moment.may_stop &= tries > 0;
        survey(&moment);
        if (sw_subject_has_changed(subject))
            break;
        sw_portrait_rehearse(subject);
        uint64_t rehearsed = subject->sample_count;
        if (!try_moment(&moment) || (tries > TRIES - DOUBTS && is_doubtful(&moment)))
            continue;
        if (moment.is_thorough || !moment.may_stop || has_all_pages(subject, rehearsed))
            break;
        moment.is_thorough = true;
    }
    SW_VECTOR_EACH (pose, &subject->poses)
        if (!sw_subject_has_changed(subject))
            complete(subject, pose);
    if (moment.refused_tid)
        explain_refusal(subject, moment.refused_tid);
    return !sw_subject_has_changed(subject);
}
