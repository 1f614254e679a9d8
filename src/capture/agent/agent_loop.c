#include "capture/agent/agent_loop.h"

#include "base/clock.h"
#include "capture/agent/membership.h"
#include "capture/sampler.h"

#include <errno.h>
#include <pthread.h>

#define LONGEST_SLEEP_NS (250 * SW_MILLISECOND) /* how soon we notice that it is over */
#define OFFER_EVERY_NS (500 * SW_MILLISECOND)
#define CHARGE_EVERY_NS (20 * SW_MILLISECOND)
#define CLOCK_SLACK_NS (500 * SW_MILLISECOND)
/* Until then we hold on to the files and mounts of containers that have gone. */
#define RENEW_EVERY_NS (15 * 60 * SW_SECOND)

enum {
    EVENT_LIMIT = 1 << 18, /* of a period, which is cut short if it has more */
    LOAD_OF_FILE = 64,     /* where a function counts as 1 */
    LEAST_LOAD_TO_RENEW = 1 << 15,
};

static struct sw_meter read_meter(const struct sw_session *session)
{
    uint64_t used_ns = sw_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (session->sentinel.shared)
        used_ns += session->sentinel.shared->used_ms * SW_MILLISECOND;
    return (struct sw_meter){session->now_ns, used_ns, session->batch.counters.ticks};
}

/* Periods follow one another to the nanosecond, unless the calendar has been set. */
static void follow_calendar(struct sw_agent_loop *loop, const struct sw_session *session)
{
    uint64_t origin_ns = sw_clock_read(CLOCK_REALTIME) - (sw_now_ns() - session->start_ns);
    if (origin_ns - loop->origin_unix_ns + CLOCK_SLACK_NS > 2 * CLOCK_SLACK_NS)
        loop->origin_unix_ns = origin_ns;
}

static struct sw_counters counted_since(const struct sw_counters *now,
                                        const struct sw_counters *then)
{
    return (struct sw_counters){.ticks = now->ticks - then->ticks,
                                .late = now->late - then->late,
                                .lost = now->lost - then->lost,
                                .retried = now->retried - then->retried,
                                .torn = now->torn - then->torn,
                                .gaps = now->gaps - then->gaps};
}

static void end_period(struct sw_sampler *sampler, bool renews)
{
    struct sw_agent_loop *loop = &sampler->agent_loop;
    struct sw_session *session = &sampler->session;
    struct sw_family *family = &sampler->family;
    struct sw_batch *batch = &session->batch;
    sw_family_flush(family);
    follow_calendar(loop, session);
    struct sw_period_end *end = sw_arena_alloc(&batch->texts, sizeof *end);
    *end = (struct sw_period_end){
        .from_ns = loop->from_ns,
        .start_unix_ns = loop->origin_unix_ns + loop->from_ns,
        .counters = counted_since(&batch->counters, &loop->counters),
        .counts = {family->processes.count, family->threads.count, session->options.rate_hz,
                   family->candidates.admitted, family->candidates.refused, session->samples,
                   batch->counters.lost, batch->counters.torn, loop->rested_ns},
        .warning = session->warning,
        .renews = renews,
    };
    end->counters.elapsed_ns = session->from.ns - SW_MIN(loop->from_ns, session->from.ns);
    SW_VECTOR_PUSH(&batch->events, (struct sw_event){SW_EVENT_PERIOD, .period = end});
    session->warning.message[0] = '\0';
    loop->counters = batch->counters;
    loop->from_ns = session->from.ns;
    loop->events = loop->next_offer_ns = 0;
}

static bool needs_renewal(struct sw_agent_loop *loop, const struct sw_session *session)
{
    size_t load = 1 + session->function_tags.count + session->labels.texts.count +
                  session->files.all.count * LOAD_OF_FILE;
    if (!loop->usual_load)
        loop->usual_load = load;
    return load > SW_MAX(LEAST_LOAD_TO_RENEW, 2 * loop->usual_load) ||
           session->now_ns - loop->renewed_ns > RENEW_EVERY_NS;
}

/* Every process is then met again, as after an exec. */
static void renew(struct sw_sampler *sampler)
{
    struct sw_session *session = &sampler->session;
    sampler->agent_loop.renewed_ns = session->now_ns;
    sampler->agent_loop.usual_load = 0;
    SW_MAP_EACH (entry, &sampler->family.processes)
        sw_process_forget_program((struct sw_process *)(uintptr_t)entry->value);
    sw_session_forget_names(session);
    sw_membership_update(&sampler->family);
}

static bool is_due(const struct sw_sampler *sampler)
{
    return sampler->session.from.ns >= sampler->agent_loop.due_ns;
}

static void plan_period(struct sw_sampler *sampler)
{
    uint64_t every_ns = sampler->session.options.agent->every_ns;
    sampler->agent_loop.due_ns = (sampler->session.from.ns / every_ns + 1) * every_ns;
}

static void offer(struct sw_sampler *sampler, struct sw_scribe *scribe)
{
    struct sw_agent_loop *loop = &sampler->agent_loop;
    struct sw_session *session = &sampler->session;
    size_t count = session->batch.events.count;
    if (!count || session->now_ns < loop->next_offer_ns ||
        !sw_scribe_offer(scribe, &session->batch))
        return;
    loop->events += count;
    loop->next_offer_ns = session->now_ns + OFFER_EVERY_NS;
}

static bool is_over(const struct sw_sampler *sampler)
{
    const struct sw_session *session = &sampler->session;
    const struct sw_family *family = &sampler->family;
    if (session->options.duration_ns && session->from.ns >= session->options.duration_ns)
        return true;
    return session->options.agent->pid_count && !family->processes.count &&
           !family->candidates.by_pid.count;
}

/* A period has one rate, so that all its samples weigh the same. */
static bool must_cut_between_stints(const struct sw_sampler *sampler)
{
    return sampler->agent_loop.must_renew ||
           sampler->agent_loop.budget.rate_hz != sampler->session.options.rate_hz;
}

static void tick(struct sw_sampler *sampler, void *engine_state)
{
    struct sw_agent_loop *loop = &sampler->agent_loop;
    struct sw_session *session = &sampler->session;
    sw_sampler_tick(sampler, engine_state);
    sw_membership_update(&sampler->family);
    if (session->now_ns >= loop->next_charge_ns) {
        loop->next_charge_ns = session->now_ns + CHARGE_EVERY_NS;
        sw_budget_charge(&loop->budget, read_meter(session));
    }
    if (is_over(sampler) || (!is_due(sampler) && loop->events < EVENT_LIMIT))
        return;
    plan_period(sampler);
    sw_budget_review(&loop->budget);
    if (needs_renewal(loop, session))
        loop->must_renew = true;
    if (!must_cut_between_stints(sampler))
        end_period(sampler, false);
}

bool sw_agent_loop_run_stint(struct sw_sampler *sampler, void *engine_state,
                             struct sw_scribe *scribe)
{
    struct sw_session *session = &sampler->session;
    for (uint64_t rested_ns = 0; !sampler->must_return && !must_cut_between_stints(sampler) &&
                                 !sw_budget_is_spent(&sampler->agent_loop.budget);) {
        uint64_t due_ns = SW_MAX(sampler->schedule.due_ns, rested_ns);
        sw_sampler_sleep_until(sampler, engine_state,
                               SW_MIN(due_ns, session->now_ns + LONGEST_SLEEP_NS));
        if (session->now_ns >= due_ns) {
            tick(sampler, engine_state);
            rested_ns = sw_now_ns() + sampler->engine->rest_ns;
        }
        offer(sampler, scribe);
        if (is_over(sampler))
            return true;
    }
    return false;
}

struct stint {
    struct sw_sampler *sampler;
    struct sw_scribe *scribe;
};

static void *run_stint(void *argument)
{
    struct stint *stint = argument;
    sw_sampler_run(stint->sampler, stint->scribe);
    return NULL;
}

/* On a thread of its own, whose end frees any thread of a target that it still holds. */
static bool serve_stint(struct sw_sampler *sampler, struct sw_scribe *scribe)
{
    struct stint stint = {sampler, scribe};
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run_stint, &stint);
    if (errno)
        return sw_fail_errno(&sampler->session.warning, "cannot start the sampling thread");
    pthread_join(thread, NULL);
    sw_sampler_forget_places(sampler);
    return true;
}

/* Nothing is known of this time, so its ticks count as lost. */
static void rest(struct sw_sampler *sampler)
{
    struct sw_session *session = &sampler->session;
    struct timespec pause = sw_timespec(LONGEST_SLEEP_NS);
    uint64_t slot = sampler->schedule.slot, from_ns = session->from.ns;
    nanosleep(&pause, NULL);
    session->now_ns = sw_now_ns();
    session->from.ns = session->to.ns = sw_schedule_skip(&sampler->schedule, session->now_ns);
    session->batch.counters.lost += sampler->schedule.slot - slot;
    sampler->agent_loop.rested_ns += session->from.ns - from_ns;
    sw_budget_charge(&sampler->agent_loop.budget, read_meter(session));
}

static void cut_between_stints(struct sw_sampler *sampler)
{
    struct sw_agent_loop *loop = &sampler->agent_loop;
    struct sw_session *session = &sampler->session;
    bool renews = atomic_exchange(&loop->must_renew, false);
    plan_period(sampler);
    end_period(sampler, renews);
    if (renews)
        renew(sampler);
    if (loop->budget.rate_hz != session->options.rate_hz)
        sw_schedule_retime(&sampler->schedule, loop->budget.rate_hz, session->from.ns);
    session->options.rate_hz = loop->budget.rate_hz;
}

bool sw_agent_loop_run(struct sw_sampler *sampler, struct sw_scribe *scribe)
{
    struct sw_agent_loop *loop = &sampler->agent_loop;
    struct sw_session *session = &sampler->session;
    if (!loop->due_ns) {
        loop->renewed_ns = session->now_ns = sw_now_ns();
        loop->budget = sw_budget_start(session->options.agent->budget, session->options.rate_hz,
                                       read_meter(session));
        plan_period(sampler);
    }
    while (!sampler->must_return) {
        if (sw_budget_is_spent(&loop->budget) || !serve_stint(sampler, scribe))
            rest(sampler);
        if (is_over(sampler))
            return true;
        if (must_cut_between_stints(sampler) || is_due(sampler))
            cut_between_stints(sampler);
        offer(sampler, scribe);
    }
    return false;
}

void sw_agent_loop_end(struct sw_sampler *sampler)
{
    end_period(sampler, false);
}
