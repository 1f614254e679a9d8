/* The agent's loop: a recording with no first process and no end.
 *
 * It cuts periods, keeps to a budget, and now and then renews every table that only grows. The
 * engine runs in stints, and knows nothing of what happens between them: a new rate, a rest or a
 * renewal. */
#pragma once

#include "capture/agent/budget.h"
#include "capture/agent/periods.h"

#include <stdatomic.h>

struct sw_sampler;
struct sw_scribe;

struct sw_agent_loop {
    struct sw_budget budget;
    uint64_t origin_unix_ns;     /* of the session's start */
    uint64_t from_ns, due_ns;    /* of the present period, since that start */
    struct sw_counters counters; /* when it began */
    size_t events;               /* that the scribe has had of it */
    uint64_t next_offer_ns, next_charge_ns;
    uint64_t renewed_ns;
    size_t usual_load; /* of the tables, a period after they were renewed; 0 before that */
    uint64_t rested_ns;
    atomic_bool must_renew;
};

/* Both return as sw_sampler_run does. The first takes its place, and has it run each stint; the
 * second is its loop during one. */
bool sw_agent_loop_run(struct sw_sampler *sampler, struct sw_scribe *scribe);
bool sw_agent_loop_run_stint(struct sw_sampler *sampler, void *engine_state,
                             struct sw_scribe *scribe);

/* Ends the last period, once the engine has stopped. */
void sw_agent_loop_end(struct sw_sampler *sampler);
