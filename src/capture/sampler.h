/* The sampling thread's loop: at each tick, one look at every thread that may have moved. */
#pragma once

#include "capture/agent/agent_loop.h"
#include "capture/engines/engine.h"
#include "capture/family.h"
#include "capture/naming/scribe.h"
#include "capture/schedule.h"
#include "capture/tasks/task_watch.h"

struct sw_sampler {
    struct sw_session session;
    const struct sw_engine *engine;
    struct sw_family family;
    struct sw_intake intake;
    struct sw_schedule schedule;
    struct sw_task_watch *tasks;     /* or NULL */
    struct sw_agent_loop agent_loop; /* for the agent */
    size_t running;                  /* threads, at this tick */
    uint64_t next_flush_ns;
    bool has_news; /* for the scribe, which was busy */
    atomic_bool must_return;
};

/* Fails if a process that was not launched has no VM that can be read. Close it either way. */
bool sw_sampler_open(struct sw_sampler *sampler, const struct sw_recorder_options *options,
                     const struct sw_engine *engine, struct sw_error *error);

/* Samples until `must_return` is set; or until the recording is over, and then returns true. The
 * calling thread should end afterwards, which frees any thread of the target that it still holds.
 */
bool sw_sampler_run(struct sw_sampler *sampler, struct sw_scribe *scribe);

/* The steps of that loop, for own_process.h and agent_loop.h. The last ends every open span. */
void sw_sampler_sleep_until(struct sw_sampler *sampler, void *engine_state, uint64_t until_ns);
void sw_sampler_tick(struct sw_sampler *sampler, void *engine_state);
void sw_sampler_flush(struct sw_sampler *sampler, struct sw_scribe *scribe);
void sw_sampler_forget_places(struct sw_sampler *sampler);

/* Leaves the last events in the session's batch, which the caller frees. */
void sw_sampler_close(struct sw_sampler *sampler);
