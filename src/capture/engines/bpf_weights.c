#include "capture/engines/bpf_weights.h"

#include "base/clock.h"
#include "capture/engines/share.h"

enum {
    /* In periods. Ticks and samples are each a little early or late, and that is no wait. */
    SLACK = 2,
    /* Whether a tick finds a short run is chance, so samples may be ahead of ticks by this much. */
    CREDIT_LIMIT = 100,
    LONGEST_TICK = 8,
    PATIENCE = 32,
    HIGHEST_SURE_RATE_HZ = 10000,
};

/* At a rate that cannot be met, a sample must count as much as a tick does for a sleeper. */
static uint64_t tick_ns(const struct sw_session *session)
{
    uint64_t asked_ns = SW_SECOND / session->options.rate_hz;
    if (session->options.rate_hz <= HIGHEST_SURE_RATE_HZ)
        return asked_ns;
    return SW_MAX(asked_ns, session->to.ns / SW_MAX(session->to.tick, 1));
}

static struct sw_share round_share(struct sw_bpf_weights *weights, const struct sw_thread *thread,
                                   int64_t share_ns)
{
    return sw_share_round(share_ns, tick_ns(thread->process->session), &weights->uncounted_ns);
}

static void add_span(struct sw_thread *thread, struct sw_share share, uint64_t end_ns,
                     enum sw_state state, const sw_places *places)
{
    struct sw_span span = {end_ns - SW_MIN(share.duration_ns, end_ns), share.duration_ns,
                           share.count, .state = state};
    if (share.count && sw_mode_counts(thread->process->session->options.mode, state))
        sw_thread_add_span(thread, span, places);
}

void sw_bpf_weights_add_tick(struct sw_bpf_weights *weights, const struct sw_session *session,
                             bool is_lockless)
{
    /* While we were held up, the thread did what its samples say. The rest is nobody's. */
    int64_t unit_ns = (int64_t)tick_ns(session);
    int64_t known_ns = SW_MAX(-weights->owed_ns, 0) + LONGEST_TICK * unit_ns;
    int64_t length_ns = SW_MIN((int64_t)(session->to.ns - session->from.ns), known_ns);
    if (is_lockless && length_ns <= LONGEST_TICK * unit_ns)
        weights->lockless_ns += length_ns;
    else
        weights->owed_ns = SW_MAX(weights->owed_ns + length_ns, -CREDIT_LIMIT * unit_ns);
}

static uint64_t hash_functions(const struct sw_vm_stack *stack)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->count; i++)
        hash = sw_hash_word(hash ^ stack->frames[i].code);
    return hash;
}

void sw_bpf_weights_note_wait(struct sw_bpf_weights *weights, const struct sw_intake *intake)
{
    weights->waits_in = hash_functions(&intake->sample.vm);
}

/* The last sample was in `functions`. Returns whether the wait has been recorded. */
static bool settle(struct sw_bpf_weights *weights, struct sw_thread *thread,
                   struct sw_parked_wait *wait, uint64_t functions)
{
    bool matches = wait->functions == functions;
    if (!matches && --wait->patience)
        return false;
    add_span(thread, round_share(weights, thread, wait->length_ns), wait->end_ns,
             matches ? weights->state : wait->state, matches ? &weights->places : &wait->places);
    SW_VECTOR_FREE(&wait->places);
    return true;
}

/* A program that goes by the clock is somewhere else as soon as it runs again. */
static void park(struct sw_bpf_weights *weights, int64_t length_ns, uint64_t end_ns)
{
    struct sw_parked_wait wait = {weights->waits_in, end_ns, length_ns, PATIENCE,
                                  .state = weights->state};
    sw_places_copy(&wait.places, &weights->places);
    SW_VECTOR_PUSH(&weights->parked, wait);
}

void sw_bpf_weights_add_sample(struct sw_bpf_weights *weights, struct sw_intake *intake,
                               struct sw_thread *thread, uint64_t time_ns, uint64_t period_ns)
{
    const struct sw_session *session = intake->session;
    weights->has_sample = true;
    weights->state = intake->sample.vm.holds_lock ? SW_STATE_GIL : SW_STATE_NO_GIL;
    sw_places_copy(&weights->places, &intake->weaver.places);
    if (weights->state == SW_STATE_NO_GIL) {
        weights->owed_ns += weights->lockless_ns;
        weights->lockless_ns = 0;
    }
    int64_t own_ns = (int64_t)period_ns;
    int64_t share_ns = SW_MAX(own_ns, weights->owed_ns - SLACK * own_ns);
    weights->owed_ns -= share_ns;
    uint64_t functions =
        weights->waits_in || weights->parked.count ? hash_functions(&intake->sample.vm) : 0;
    SW_VECTOR_KEEP(wait, &weights->parked, !settle(weights, thread, wait, functions));
    if (share_ns > own_ns && weights->waits_in && weights->waits_in != functions) {
        uint64_t end_ns = SW_MIN(time_ns - session->start_ns, session->to.ns);
        park(weights, share_ns - own_ns, end_ns - SW_MIN(period_ns, end_ns));
        share_ns = own_ns;
    }
    weights->waits_in = 0;
    struct sw_share share = round_share(weights, thread, share_ns);
    sw_intake_deliver_past(intake, thread, time_ns, share.duration_ns, share.count);
}

void sw_bpf_weights_note_sleep(struct sw_bpf_weights *weights, struct sw_thread *thread)
{
    if (!weights->lockless_ns || !thread->asleep)
        return;
    struct sw_share share = round_share(weights, thread, weights->lockless_ns);
    weights->lockless_ns = 0;
    if (thread->has_span)
        add_span(thread, share, thread->process->session->from.ns, thread->state, &thread->places);
}

static struct sw_share take_all(struct sw_bpf_weights *weights, const struct sw_thread *thread)
{
    struct sw_share share =
        round_share(weights, thread, SW_MAX(weights->owed_ns + weights->lockless_ns, 0));
    weights->owed_ns = weights->lockless_ns = 0;
    return share;
}

void sw_bpf_weights_hand_over(struct sw_bpf_weights *weights, struct sw_thread *thread)
{
    const struct sw_moment *from = &thread->process->session->from;
    struct sw_share share = take_all(weights, thread);
    if (!share.count)
        return;
    sw_thread_hide(thread);
    struct sw_moment start = {from->tick - SW_MIN(share.count, from->tick),
                              from->ns - SW_MIN(share.duration_ns, from->ns)};
    sw_thread_await_from(thread, start);
}

void sw_bpf_weights_close(struct sw_bpf_weights *weights, struct sw_thread *thread)
{
    struct sw_session *session = thread->process->session;
    SW_VECTOR_EACH (wait, &weights->parked) {
        wait->patience = 1;
        settle(weights, thread, wait, 0);
    }
    SW_VECTOR_FREE(&weights->parked);
    struct sw_share share = take_all(weights, thread);
    if (weights->places.count)
        add_span(thread, share, session->from.ns, weights->state, &weights->places);
    else if (!weights->has_sample)
        session->batch.counters.lost += share.count;
    SW_VECTOR_FREE(&weights->places);
    *weights = (struct sw_bpf_weights){0};
}
