#include "capture/own_process.h"

#include "base/clock.h"
#include "capture/sampler.h"
#include "tap/board.h"

/* A shorter pause leaves the clocks running and the ticks where they fall, so that the stretches
 * between pauses get their fair share of samples however short they are. */
#define REST_AFTER_NS (20 * SW_MILLISECOND)
#define CENSUS_EVERY_NS (100 * SW_MILLISECOND)

struct loop {
    struct sw_sampler *sampler;
    void *engine_state;
    struct sw_session *session;
    struct sw_own_process *own_process;
    uint64_t rest_due_ns, next_census_ns;
};

static void wait_for_bell(struct loop *loop, uint64_t until_ns)
{
    struct timespec until = sw_timespec(SW_MIN(until_ns, loop->next_census_ns));
    sem_clockwait(&loop->own_process->bell, CLOCK_MONOTONIC, &until);
    loop->session->now_ns = sw_now_ns();
}

static void answer_caller(struct loop *loop)
{
    pid_t tid = atomic_exchange(&loop->own_process->caller, 0);
    if (!tid)
        return;
    struct sw_thread *thread = sw_family_meet(&loop->sampler->family, tid);
    loop->own_process->was_taken = thread && sw_process_prepare(thread->process) &&
                                   loop->sampler->engine->receive(loop->engine_state, thread);
    loop->rest_due_ns = loop->session->now_ns + REST_AFTER_NS;
    sem_post(&loop->own_process->answered);
}

static void note_pauses(struct loop *loop)
{
    struct sw_session *session = loop->session;
    uint32_t pauses = session->options.board->pauses;
    if (pauses == session->pauses)
        return;
    session->pauses = pauses;
    loop->rest_due_ns = session->now_ns + REST_AFTER_NS;
    sw_sampler_forget_places(loop->sampler);
}

/* Lets the ticks that are due go by. */
static void pass_time(struct loop *loop)
{
    struct sw_session *session = loop->session;
    struct sw_schedule *schedule = &loop->sampler->schedule;
    if (session->now_ns < schedule->due_ns)
        return;
    session->to.ns = sw_schedule_pass(schedule, session->now_ns);
    session->from.ns = session->batch.counters.elapsed_ns = session->to.ns;
}

static void sit_out(struct loop *loop)
{
    struct sw_sampler *sampler = loop->sampler;
    pass_time(loop);
    sampler->engine->collect(loop->engine_state);
    if (loop->session->now_ns < loop->rest_due_ns) {
        wait_for_bell(loop, SW_MIN(sampler->schedule.due_ns, loop->rest_due_ns));
        return;
    }
    sampler->engine->rest(loop->engine_state);
    loop->own_process->is_resting = true;
    if (loop->session->options.board->pauses == loop->session->pauses)
        wait_for_bell(loop, UINT64_MAX);
    loop->own_process->is_resting = false;
    pass_time(loop);
}

static void take_census(struct loop *loop)
{
    if (loop->session->now_ns < loop->next_census_ns)
        return;
    loop->next_census_ns = loop->session->now_ns + CENSUS_EVERY_NS;
    loop->own_process->is_deserted = sw_family_is_deserted(&loop->sampler->family);
}

void sw_own_process_run(struct sw_sampler *sampler, void *engine_state, struct sw_scribe *scribe)
{
    struct sw_session *session = &sampler->session;
    struct sw_own_process *own_process = session->options.own_process;
    struct loop loop = {sampler, engine_state, session, own_process,
                        .next_census_ns = session->now_ns + CENSUS_EVERY_NS};
    pass_time(&loop);
    while (!own_process->must_stop && !own_process->is_deserted && !sw_scribe_has_failed(scribe)) {
        answer_caller(&loop);
        note_pauses(&loop);
        if (session->pauses % 2) {
            sit_out(&loop);
        } else {
            if (session->now_ns >= sampler->schedule.due_ns)
                sw_sampler_tick(sampler, engine_state);
            wait_for_bell(&loop, sampler->schedule.due_ns);
        }
        sw_sampler_flush(sampler, scribe);
        take_census(&loop);
    }
    pass_time(&loop);
}
