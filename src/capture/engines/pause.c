/* The pause engine: stops a running thread for as long as one vectored read takes. */
#include "capture/engines/engine.h"

#include "base/clock.h"
#include "capture/engines/escort.h"
#include "capture/engines/sleeper.h"
#include "capture/engines/stop_safety.h"
#include "capture/family.h"
#include "os/access.h"
#include "os/processor.h"
#include "os/tracer.h"

#include <errno.h>
#include <unistd.h>

/* Sleeping until a thread has stopped would add our own wake-up, tens of microseconds, to the time
 * for which it stands still. One that has a processor stops within the first of these. The second
 * is for a machine with processors to spare, where it is sure to get one. */
#define SPIN_NS (50 * SW_MICROSECOND)
#define LONG_SPIN_NS (300 * SW_MICROSECOND)
#define REST_NS (40 * SW_MICROSECOND)
#define SWAP_NS SW_MILLISECOND /* in which a library may well be replaced by another */

enum {
    TRIES = 3,
    STEP_ASIDE_US = 10,
    HELD_CHECK_EVERY = 8, /* ticks */
    SPIN_AGAIN_EVERY = 4, /* slow stops */
};

struct pause {
    struct sw_intake *intake;
    struct sw_family *family;
    struct sw_tracer tracer;
    int processors;
    struct sw_escort escort;
};

static bool request(struct pause *pause, struct sw_thread *thread)
{
    thread->requested_site = sw_intake_site(pause->intake, thread);
    thread->held = sw_tracer_request(&pause->tracer, &thread->task);
    if (thread->held)
        sw_thread_await(thread);
    else if (errno == EPERM) /* a debugger has it, for now */
        sw_peek_sample(pause->intake, thread);
    else
        sw_thread_hide(thread);
    return thread->held;
}

/* A thread reports its stop before it leaves its processor. If the report woke us there, it cannot
 * finish leaving, and ptrace would wait for it a whole kernel tick. */
static void step_aside(const struct sw_thread *thread)
{
    if (sw_processor_is_shared(&thread->task))
        usleep(STEP_ASIDE_US);
}

/* Libraries are checked after the release. If we are held up in between, the one that the sample
 * was in may have given way to the one that we expect at its address. */
static void release(struct pause *pause, struct sw_stop *stop, const struct sw_thread *sampled)
{
    const struct sw_sentinel_words *words = pause->tracer.sentinel->shared;
    bool will_be_stopped = words && words->owe_stop;
    uint64_t start_ns = sampled && sampled->process->space.has_unloaded ? sw_now_ns() : 0;
    sw_tracer_release(&pause->tracer, stop);
    if (sampled && pause->intake->native &&
        (will_be_stopped || (start_ns && sw_now_ns() - start_ns > SWAP_NS))) {
        pause->intake->sample.registers.known = 0;
        pause->intake->sample.c_frames_withheld = true;
    }
}

/* Samples and releases one thread that has stopped, if there is any. Returns it, or NULL. */
static struct sw_thread *serve(struct pause *pause, bool just_woken, bool *failed)
{
    struct sw_intake *intake = pause->intake;
    struct sw_stop stop;
    if (!sw_tracer_poll(&pause->tracer, &stop))
        return NULL;
    struct sw_thread *thread = sw_family_thread(pause->family, stop.tid);
    if (thread && just_woken)
        step_aside(thread);
    bool wanted = thread && thread->awaited && thread->process->vm;
    bool whole = wanted && sw_intake_copy_still(intake, thread);
    if (!sw_tracer_read(&stop))
        return NULL;
    if (whole) {
        sw_intake_use_registers(intake, thread, &stop.registers);
        thread->turns = thread->slow_stops ? sw_task_turns(&thread->task) : 0;
    }
    release(pause, &stop, whole ? thread : NULL);
    if (thread)
        thread->held = thread->asleep = false;
    if (whole) {
        sw_stop_safety_note_call(intake, thread, &stop.call);
        sw_escort_note_stop(&pause->escort, thread,
                            stop.call.number >= 0 &&
                                sw_intake_site(intake, thread) != thread->requested_site);
    }
    *failed = wanted &&
              !(whole && sw_intake_deliver(intake, thread, stop.was_asleep ? &stop.call : NULL));
    if (*failed)
        thread->turns = 0;
    return thread;
}

/* A failed sample stays awaited, so the thread's next one stands for both. */
static void serve_all(struct pause *pause, bool just_woken)
{
    bool failed;
    for (struct sw_thread *thread; (thread = serve(pause, just_woken, &failed)); just_woken = false)
        if (failed)
            sw_intake_retry(pause->intake, thread, 1);
}

static bool wait_for_stops(struct pause *pause, uint64_t until_ns)
{
    serve_all(pause, false);
    uint64_t now_ns = sw_now_ns();
    if (!pause->tracer.held || now_ns >= until_ns)
        return false;
    sw_tracer_wait(until_ns - now_ns);
    pause->intake->session->now_ns = sw_now_ns();
    serve_all(pause, true);
    return true;
}

/* Returns false if the thread stopped in time but its sample failed. */
static bool spin_for(struct pause *pause, struct sw_thread *thread)
{
    /* It needs our processor to stop on, and the rest of the tick expects its sample. */
    if (thread->task.tid == pause->escort.tid) {
        uint64_t until_ns = sw_now_ns() + LONG_SPIN_NS;
        while (thread->held && wait_for_stops(pause, until_ns))
            ;
        return true;
    }
    bool uncontended = pause->family->births.runnable <= pause->processors;
    if (uncontended || thread->slow_stops % SPIN_AGAIN_EVERY == 0) {
        uint64_t until_ns = sw_now_ns() + (uncontended ? LONG_SPIN_NS : SPIN_NS);
        sw_family_listen(pause->family); /* this tick's other chore, while there is time for it */
        do {
            bool failed;
            if (serve(pause, false, &failed) == thread) {
                thread->slow_stops = 0;
                return !failed;
            }
            if (uncontended)
                sched_yield(); /* the scheduler may still have put us both on one processor */
        } while (sw_now_ns() < until_ns);
    }
    thread->slow_stops++;
    return true;
}

/* It runs on if we lose the processor, which may be on the way back from asking. */
static bool still_waits(struct sw_thread *thread, uint64_t turns)
{
    if (!sw_processor_is_shared(&thread->task))
        return false;
    uint64_t asked_ns = sw_now_ns();
    return sw_task_turns(&thread->task) == turns && sw_now_ns() - asked_ns < SPIN_NS;
}

/* A thread could enter a large write in the microseconds between our judgement and the stop. Taking
 * its processor holds it where it is meanwhile, at a cost that is paid only for threads that do
 * make such writes. */
static void sample_warily(struct pause *pause, struct sw_thread *thread)
{
    struct sw_processors before;
    bool moved = sw_processor_join(&thread->task, &before);
    uint64_t turns = sw_task_turns(&thread->task);
    struct sw_sleep sleep;
    if (sw_task_look(&thread->task, &sleep) != SW_TASK_RUNNING) {
        sw_sleeper_sample(pause->intake, thread);
    } else if (sw_stop_safety_judge(pause->intake, thread) == SW_VERDICT_STOP) {
        if (!moved || still_waits(thread, turns))
            request(pause, thread);
        else
            sw_peek_sample(pause->intake, thread);
    }
    if (moved)
        sw_processor_leave(&before);
}

static void sample(void *state, struct sw_thread *thread)
{
    struct pause *pause = state;
    serve_all(pause, false);
    /* The kernel does not report a held thread that another one's exec has replaced. */
    if (thread->held && pause->intake->session->to.tick % HELD_CHECK_EVERY == 0)
        sw_process_confirm(thread->process);
    sw_thread_refresh(thread);
    if (thread->held || !thread->process->vm)
        return;
    /* One that is waiting for a processor is where it was. */
    if (thread->turns && sw_task_turns(&thread->task) == thread->turns)
        return;
    thread->turns = 0;
    if (sw_stop_safety_is_wary(thread)) {
        if (sw_stop_safety_judge(pause->intake, thread) == SW_VERDICT_STOP)
            sample_warily(pause, thread);
        return;
    }
    int tries = TRIES;
    while (sw_stop_safety_judge(pause->intake, thread) == SW_VERDICT_STOP &&
           request(pause, thread) && !spin_for(pause, thread) &&
           sw_intake_retry(pause->intake, thread, --tries)) {
        /* The interpreter may have been in the middle of linking a frame in; let it finish. */
        usleep(REST_NS / SW_MICROSECOND);
        if (sw_sleeper_sample(pause->intake, thread) != SW_TASK_RUNNING || !thread->process->vm)
            return;
    }
}

static bool await_tick(void *state, uint64_t until_ns)
{
    struct pause *pause = state;
    if (wait_for_stops(pause, until_ns))
        return true;
    sw_escort_lie_in_wait(&pause->escort, pause->family, until_ns);
    return false;
}

static void collect(void *state)
{
    struct pause *pause = state;
    sw_escort_wake(&pause->escort, pause->intake->session);
}

static bool check(pid_t pid, struct sw_error *error)
{
    return sw_access_can_read(pid, error) && sw_access_can_stop(pid, error);
}

static void *start(struct sw_intake *intake, struct sw_family *family)
{
    const struct sw_recorder_options *options = &intake->session->options;
    struct pause *pause = SW_NEW(struct pause);
    *pause = (struct pause){
        intake,
        family,
        {.sentinel = &intake->session->sentinel, .own_child = options->launched ? options->pid : 0},
        .processors = sw_processor_count()};
    return pause;
}

/* A stop that is still on its way may have broken a system call, which only a release mends. */
static void stop(void *state)
{
    struct pause *pause = state;
    sw_escort_end(&pause->escort, pause->intake->session);
    uint64_t until_ns = sw_now_ns() + 50 * SW_MILLISECOND;
    while (wait_for_stops(pause, until_ns))
        ;
    sw_tracer_close(&pause->tracer);
    free(pause);
}

const struct sw_engine sw_pause_engine = {
    .name = "pause",
    .native = true,
    .stops_threads = true,
    .rest_ns = REST_NS,
    .check = check,
    .start = start,
    .sample = sample,
    .collect = collect,
    .wait = await_tick,
    .stop = stop,
};
