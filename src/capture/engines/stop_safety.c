#include "capture/engines/stop_safety.h"

#include "base/clock.h"
#include "capture/engines/engine.h"
#include "capture/engines/probe.h"
#include "capture/engines/sleeper.h"
#include "capture/engines/untraceable.h"
#include "os/system_calls.h"

#include <unistd.h>

/* A probe comes within the first, if the thread has a processor. A write that is going to block
 * does so within the second. */
#define SPIN_NS (60 * SW_MICROSECOND)
#define WATCH_NS (2 * SW_MILLISECOND)
#define WARY_NS (10 * SW_SECOND)

/* What a call site has earned. */
enum {
    FOR_SHORT_CALL = 1,
    FOR_NOT_BLOCKING = 4, /* a late probe often finds the thread still being switched in */
    FOR_COMPUTING = 8,
    TRUSTED = 16,
    TRANSFERS = 1000, /* a mark, not a score */
    SITE_LIMIT = 65536,
};

enum finding {
    STILL_RUNNING,
    MOVED_ON,
    FELL_ASLEEP,
    PROBED
};

static void credit(struct sw_thread *thread, uint64_t site, uint64_t points)
{
    struct sw_map *sites = &thread->process->call_sites;
    uint64_t earned = sw_map_get(sites, site);
    if (sites->count >= SITE_LIMIT)
        sw_map_free(sites);
    sw_map_put(sites, site, SW_MIN(earned + points, TRANSFERS));
}

void sw_stop_safety_note_call(struct sw_intake *intake, struct sw_thread *thread,
                              const struct sw_system_call *call)
{
    if (!thread->is_frail && sw_system_call_is_frail(call->number)) {
        thread->is_frail = true;
        thread->process->frail_sleepers++;
    }
    if (!sw_system_call_can_be_cut_short(thread->task.tid, call))
        return;
    credit(thread, sw_intake_site(intake, thread), TRANSFERS);
    thread->wary_until_ns = intake->session->now_ns + WARY_NS;
}

static bool is_still_at(struct sw_intake *intake, struct sw_thread *thread, uint64_t site)
{
    bool held_lock = intake->sample.vm.holds_lock;
    return sw_intake_copy(intake, thread, false) && intake->sample.vm.holds_lock == held_lock &&
           sw_intake_site(intake, thread) == site;
}

static uint64_t hash_frames(const struct sw_vm_stack *stack)
{
    uint64_t hash = 0;
    for (const struct sw_vm_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++)
        hash = sw_hash_word(sw_hash_word(hash + frame->code) + (uint64_t)frame->offset) +
               frame->anchor;
    return hash;
}

/* One site may serve many callers, so a thread that is there again may be in another call. */
struct watched_probe {
    struct sw_probe probe;
    bool fits; /* the VM's frames, which stood still while it was taken */
};

/* Follows a copy of the thread's frames, and leaves a later one. */
static enum finding watch(struct sw_intake *intake, struct sw_thread *thread, uint64_t site,
                          uint64_t limit_ns, struct watched_probe *watched)
{
    uint64_t frames = hash_frames(&intake->sample.vm);
    watched->fits = true;
    for (uint64_t start_ns = sw_now_ns();;) {
        bool probed = sw_probe_collect(thread, &watched->probe);
        if (!is_still_at(intake, thread, site))
            return MOVED_ON;
        watched->fits &= hash_frames(&intake->sample.vm) == frames;
        if (probed)
            return PROBED;
        struct sw_sleep sleep;
        enum sw_task_state state = sw_task_look(&thread->task, &sleep);
        if (state == SW_TASK_ASLEEP)
            sw_stop_safety_note_call(intake, thread, &sleep.call);
        if (state != SW_TASK_RUNNING)
            return FELL_ASLEEP;
        uint64_t spent_ns = sw_now_ns() - start_ns;
        if (spent_ns > limit_ns)
            return STILL_RUNNING;
        if (spent_ns > SPIN_NS)
            usleep(SPIN_NS / SW_MICROSECOND); /* it may be waiting for our processor */
    }
}

static void deliver(struct sw_intake *intake, struct sw_thread *thread,
                    const struct sw_probe *probe)
{
    if (probe && intake->native)
        sw_intake_use_probe(intake, thread, probe, true);
    else
        intake->sample.c_frames_withheld = intake->native;
    if (!sw_intake_deliver(intake, thread, NULL))
        sw_intake_retry(intake, thread, 0);
}

/* Its C frames are taken only if its VM frames stand still for as long as a probe takes. */
static void sample_unstopped(struct sw_intake *intake, struct sw_thread *thread)
{
    if (intake->copied == SW_VM_FOREIGN) {
        sw_probe_sample(intake, thread);
        return;
    }
    sw_peek_sample(intake, thread);
    struct watched_probe watched;
    if (!intake->native || !thread->process->vm || intake->copied != SW_VM_COPIED)
        return;
    uint64_t site = sw_intake_site(intake, thread);
    sw_probe_collect(thread, &watched.probe);
    bool is_fresh = !thread->probe_asked_ns;
    if (is_fresh && is_still_at(intake, thread, site) && sw_probe_request(thread) &&
        watch(intake, thread, site, SPIN_NS, &watched) == PROBED && watched.fits)
        deliver(intake, thread, &watched.probe); /* takes the first one's place */
}

/* Watches a thread at a site that is not trusted yet. Returns whether that settles the verdict. */
static bool examine(struct sw_intake *intake, struct sw_thread *thread, uint64_t site,
                    enum sw_stop_verdict *verdict)
{
    struct watched_probe watched;
    struct sw_probe *probe = &watched.probe;
    /* A thread that had no processor last time has answered since. */
    bool answered = thread->probed_site == site && sw_probe_collect(thread, probe);
    if (answered)
        credit(thread, site, probe->in_kernel ? FOR_NOT_BLOCKING : FOR_COMPUTING);
    thread->probed_site = site;
    bool still_waiting = thread->doubtful_site == site && !answered;
    bool sees_kernel = sw_probe_request(thread) && intake->session->perf == SW_PERF_KERNEL;
    uint64_t limit_ns = WATCH_NS;
    if (sees_kernel)
        limit_ns = still_waiting ? 0 : 2 * SPIN_NS;
    enum finding finding = watch(intake, thread, site, limit_ns, &watched);
    *verdict = SW_VERDICT_SAMPLED;
    if (finding == MOVED_ON) {
        credit(thread, site, FOR_SHORT_CALL);
        return false;
    }
    if (finding == FELL_ASLEEP)
        return sw_sleeper_sample(intake, thread) != SW_TASK_RUNNING || !thread->process->vm;
    if (finding == PROBED && probe->in_kernel) {
        deliver(intake, thread, watched.fits ? probe : NULL);
    } else if (finding == STILL_RUNNING && sees_kernel) {
        deliver(intake, thread, NULL); /* it has no processor, so nothing can be learnt yet */
        thread->doubtful_site = thread->has_span ? site : 0;
    } else {
        credit(thread, site, FOR_COMPUTING);
        *verdict = SW_VERDICT_STOP;
    }
    return true;
}

void sw_stop_safety_sample_unstopped(struct sw_intake *intake, struct sw_thread *thread)
{
    sw_intake_copy(intake, thread, false);
    sample_unstopped(intake, thread);
}

enum sw_stop_verdict sw_stop_safety_judge(struct sw_intake *intake, struct sw_thread *thread)
{
    /* A second round, if it moves on from one doubtful site straight to another. */
    for (int round = 0; round < 2; round++) {
        bool whole = sw_intake_copy(intake, thread, false);
        uint64_t site = sw_intake_site(intake, thread);
        /* A site that is a whole thread does more than one thing, so its mark wears off. */
        if (whole && !intake->sample.vm.count && !sw_stop_safety_is_wary(thread) &&
            sw_map_get(&thread->process->call_sites, site) == TRANSFERS)
            sw_map_remove(&thread->process->call_sites, site);
        uint64_t earned = whole ? sw_map_get(&thread->process->call_sites, site) : 0;
        if (earned == TRANSFERS || sw_thread_is_untraceable(intake, thread)) {
            sample_unstopped(intake, thread);
            return SW_VERDICT_SAMPLED;
        }
        /* Frames that are torn are changing, which takes the GIL. */
        if (!whole || intake->sample.vm.holds_lock)
            return SW_VERDICT_STOP;
        if (!sw_mode_counts(intake->session->options.mode, SW_STATE_NO_GIL)) {
            sw_thread_hide(thread);
            return SW_VERDICT_SAMPLED;
        }
        enum sw_stop_verdict verdict;
        if (!intake->native && is_still_at(intake, thread, site)) {
            deliver(intake, thread, NULL); /* its frames stand still, and nothing more is wanted */
            return SW_VERDICT_SAMPLED;
        }
        if (intake->native && earned >= TRUSTED)
            return SW_VERDICT_STOP;
        if (intake->native && examine(intake, thread, site, &verdict))
            return verdict;
    }
    return SW_VERDICT_STOP;
}
