#include "capture/sampler.h"

#include "base/clock.h"
#include "capture/agent/membership.h"
#include "capture/engines/probe.h"
#include "capture/engines/sleeper.h"
#include "capture/memory_watch.h"
#include "capture/own_process.h"
#include "os/access.h"
#include "os/processor.h"

#define FLUSH_EVERY_NS (250 * SW_MILLISECOND)
#define LONGEST_SLEEP_NS (20 * SW_MILLISECOND) /* how soon we notice that it is over */
#define SHORTEST_SLEEP_NS (15 * SW_MICROSECOND)

enum {
    FLUSH_AT_SIZE = 1024 * 1024,
    PRIORITY_RATE_LIMIT_HZ = 5000, /* above it, we might never leave the processor */
};

bool sw_sampler_open(struct sw_sampler *sampler, const struct sw_recorder_options *options,
                     const struct sw_engine *engine, struct sw_error *error)
{
    struct sw_session *session = &sampler->session;
    session->options = *options;
    if (engine->highest_rate_hz)
        session->options.rate_hz = SW_MIN(options->rate_hz, engine->highest_rate_hz);
    session->now_ns = sw_now_ns();
    session->privileged = sw_access_is_privileged();
    sampler->engine = engine;
    sw_intake_open(&sampler->intake, session, options->native && engine->native);
    sw_family_open(&sampler->family, session);
    if (options->memory)
        session->memory = sw_memory_watch_open(&sampler->family, &sampler->intake);
    if (options->tasks && !(sampler->tasks = sw_task_watch_open(&sampler->family, error)))
        return false;
    if (options->agent && !sw_membership_open(&sampler->family, error))
        return false;
    if (!options->launched)
        SW_MAP_EACH (entry, &sampler->family.processes)
            sw_process_prepare((struct sw_process *)(uintptr_t)entry->value);
    session->start_ns = sw_now_ns();
    sampler->schedule =
        sw_schedule_start(session->start_ns, session->options.rate_hz, session->start_ns);
    if (options->own_process || options->agent)
        return true;
    /* With children, the process may be a shell that has yet to start Python. */
    if (options->launched || session->saw_vm || (options->children && !session->warning.message[0]))
        return true;
    return sw_session_refuse(session, options->pid, error);
}

void sw_sampler_close(struct sw_sampler *sampler)
{
    if (sampler->tasks)
        sw_task_watch_close(sampler->tasks);
    if (sampler->session.memory)
        sw_memory_watch_close(sampler->session.memory);
    sw_family_close(&sampler->family);
    sw_intake_close(&sampler->intake);
    sw_session_forget_names(&sampler->session);
    sw_map_free(&sampler->session.programs);
}

static void note_denial(struct sw_thread *thread)
{
    sw_thread_hide(thread);
    sw_session_warn(
        thread->process->session,
        "process %d could not be read all the time: it gained privileges or changed its "
        "user; try sudo",
        thread->process->pid);
}

/* The first thread stays as a zombie while the others run on, and one of those that runs exec takes
 * its id. So it is kept for as long as the process lives. */
static bool is_gone_for_good(const struct sw_thread *thread)
{
    struct sw_proc_status status;
    return !thread->vm.is_main || !sw_proc_status(thread->task.pid, &status) ||
           sw_proc_has_ended(&status);
}

static void visit(struct sw_sampler *sampler, void *engine_state, struct sw_thread *thread)
{
    struct sw_session *session = &sampler->session;
    enum sw_task_state state = SW_TASK_RUNNING;
    if (session->now_ns - thread->looked_ns >= sampler->engine->trust_ns) {
        state = sw_sleeper_sample(&sampler->intake, thread);
        thread->looked_ns = state == SW_TASK_RUNNING ? session->now_ns : 0;
    }
    sampler->running += state == SW_TASK_RUNNING;
    if (state == SW_TASK_ASLEEP && sampler->engine->note_sleeper)
        sampler->engine->note_sleeper(engine_state, thread);
    if (state == SW_TASK_ASLEEP)
        sw_roster_consider(&sampler->family.roster, thread);
    else if (state != SW_TASK_RUNNING && is_gone_for_good(thread) &&
             (state == SW_TASK_GONE || thread->vm.is_main))
        sw_family_bury(&sampler->family, thread);
    else if (state == SW_TASK_DENIED)
        note_denial(thread);
    else if (state == SW_TASK_GONE || !sw_process_prepare(thread->process))
        sw_thread_hide(thread);
    else if (thread->process->vm || sampler->engine->works_inside)
        sampler->engine->sample(engine_state, thread);
    else
        sw_probe_sample(&sampler->intake, thread);
}

static void visit_active(struct sw_sampler *sampler, void *engine_state)
{
    struct sw_session *session = &sampler->session;
    sw_threads *active = &sampler->family.roster.active;
    for (size_t i = active->count; i-- > 0;) {
        struct sw_thread *thread = active->items[i];
        if (thread->visited_tick == session->to.tick)
            continue;
        thread->visited_tick = session->to.tick;
        visit(sampler, engine_state, thread);
        if (i)
            session->now_ns = sw_now_ns();
    }
}

void sw_sampler_tick(struct sw_sampler *sampler, void *engine_state)
{
    struct sw_session *session = &sampler->session;
    session->to.tick++;
    session->to.ns =
        sw_schedule_take(&sampler->schedule, session->now_ns, &session->batch.counters);
    if (session->options.duration_ns)
        session->to.ns = SW_MIN(session->to.ns, session->options.duration_ns);
    sampler->running = 0;
    if (sampler->engine->collect)
        sampler->engine->collect(engine_state);
    visit_active(sampler, engine_state);
    sw_family_update(&sampler->family, sampler->running);
    visit_active(sampler, engine_state);
    if (sampler->tasks)
        sw_task_watch_tick(sampler->tasks);
    if (session->memory)
        sw_memory_watch_tick(session->memory);
    session->from = session->to;
    session->batch.counters.elapsed_ns = session->to.ns;
}

void sw_sampler_flush(struct sw_sampler *sampler, struct sw_scribe *scribe)
{
    struct sw_session *session = &sampler->session;
    bool is_due = session->now_ns >= sampler->next_flush_ns;
    if (is_due) {
        sampler->next_flush_ns = session->now_ns + FLUSH_EVERY_NS;
        sw_family_flush(&sampler->family);
        if (sampler->tasks)
            sw_task_watch_flush(sampler->tasks);
    }
    sampler->has_news |= is_due || sw_batch_size(&session->batch) > FLUSH_AT_SIZE;
    if (sampler->has_news && sw_scribe_offer(scribe, &session->batch))
        sampler->has_news = false;
}

void sw_sampler_sleep_until(struct sw_sampler *sampler, void *engine_state, uint64_t until_ns)
{
    while (sampler->engine->wait && sampler->engine->wait(engine_state, until_ns))
        ;
    uint64_t now_ns = sw_now_ns();
    if (now_ns + SHORTEST_SLEEP_NS < until_ns) {
        struct timespec until = sw_timespec(until_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
    while (now_ns < until_ns)
        now_ns = sw_now_ns();
    sampler->session.now_ns = now_ns;
}

static bool is_over(struct sw_sampler *sampler, bool between_ticks)
{
    const struct sw_session *session = &sampler->session;
    const struct sw_thread *first = sw_family_thread(&sampler->family, session->options.pid);
    uint64_t duration_ns = session->options.duration_ns;
    /* At a high rate that cannot be met, the ticks never get as far as the clock. */
    bool time_is_up =
        session->to.ns >= duration_ns ||
        (between_ticks && session->now_ns - sampler->schedule.start_ns >= duration_ns);
    return !first || (duration_ns && time_is_up) || (between_ticks && is_gone_for_good(first));
}

void sw_sampler_forget_places(struct sw_sampler *sampler)
{
    SW_MAP_EACH (entry, &sampler->family.threads) {
        struct sw_thread *thread = (struct sw_thread *)(uintptr_t)entry->value;
        sw_thread_hide(thread);
        thread->held = thread->asleep = false;
        thread->turns = 0;
        sw_roster_activate(&sampler->family.roster, thread);
    }
    if (sampler->tasks)
        sw_task_watch_interrupt(sampler->tasks);
    if (sampler->session.memory)
        sw_memory_watch_interrupt(sampler->session.memory);
}

/* What the threads did while we were stopped is not known. */
static void start_afresh(struct sw_sampler *sampler)
{
    struct sw_session *session = &sampler->session;
    sw_sampler_forget_places(sampler);
    session->now_ns = sw_now_ns();
    session->from.ns = sw_schedule_skip(&sampler->schedule, session->now_ns);
}

static bool keep_schedule(struct sw_sampler *sampler, void *state, struct sw_scribe *scribe)
{
    const struct sw_engine *engine = sampler->engine;
    struct sw_session *session = &sampler->session;
    bool over = false;
    for (uint64_t rested_ns = 0; !over && !sampler->must_return;) {
        uint64_t due_ns = SW_MAX(sampler->schedule.due_ns, rested_ns);
        sw_sampler_sleep_until(sampler, state, SW_MIN(due_ns, session->now_ns + LONGEST_SLEEP_NS));
        bool is_due = session->now_ns >= due_ns;
        if (is_due) {
            sw_sampler_tick(sampler, state);
            rested_ns = engine->rest_ns ? sw_now_ns() + engine->rest_ns : 0;
        }
        sw_sampler_flush(sampler, scribe);
        over = is_over(sampler, !is_due) || sw_scribe_has_failed(scribe);
    }
    if (over)
        sw_family_note_daemon(&sampler->family);
    return over;
}

bool sw_sampler_run(struct sw_sampler *sampler, struct sw_scribe *scribe)
{
    const struct sw_engine *engine = sampler->engine;
    const struct sw_recorder_options *options = &sampler->session.options;
    sw_processor_be_prompt(options->rate_hz <= PRIORITY_RATE_LIMIT_HZ);
    start_afresh(sampler);
    void *state = engine->start(&sampler->intake, &sampler->family);
    bool over = true;
    if (options->own_process)
        sw_own_process_run(sampler, state, scribe);
    else if (options->agent)
        over = sw_agent_loop_run_stint(sampler, state, scribe);
    else
        over = keep_schedule(sampler, state, scribe);
    if (engine->stop)
        engine->stop(state);
    return over;
}
