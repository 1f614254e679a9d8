#include "capture/naming/scribe.h"

#include "base/clock.h"
#include "capture/agent/periods.h"
#include "capture/engines/probe.h"
#include "capture/naming/jit_logs.h"
#include "capture/naming/namer.h"
#include "capture/worker.h"
#include "profile/handover.h"

/* A thread's last stack, which its next span refers to. */
struct trail {
    sw_places places;
    SW_VECTOR(uint32_t) stacks; /* for the first so many places, the stack that ends with each */
};

struct sw_scribe {
    struct sw_worker worker;
    atomic_bool failed;
    struct sw_batch batch; /* the worker's while that is busy */
    struct sw_session *session;
    struct sw_weave_writer *writer;
    struct sw_periods *periods; /* the agent's, in place of the writer */
    const char *engine;
    struct sw_error error;
    struct sw_perf_event keeper;
    struct sw_profile profile;
    struct sw_namer namer;
    struct sw_jit_logs jit_logs;
    struct sw_map trails;       /* of living threads */
    SW_VECTOR(uint32_t) labels; /* their frames */
};

static void end_trail(struct sw_scribe *scribe, uint32_t thread)
{
    struct trail *trail = sw_map_get_pointer(&scribe->trails, thread);
    if (!trail)
        return;
    sw_map_remove(&scribe->trails, thread);
    SW_VECTOR_FREE(&trail->places);
    SW_VECTOR_FREE(&trail->stacks);
    free(trail);
}

static void add_span(struct sw_scribe *scribe, const struct sw_event *event,
                     const struct sw_place *added)
{
    struct trail *trail = sw_map_get_pointer(&scribe->trails, event->id);
    if (!trail) {
        trail = SW_NEW(struct trail);
        sw_map_put(&scribe->trails, event->id, (uintptr_t)trail);
    }
    trail->places.count = event->span.kept;
    for (size_t i = 0; i < event->span.added; i++)
        SW_VECTOR_PUSH(&trail->places, added[i]);
    trail->stacks.count = SW_MIN(trail->stacks.count, event->span.kept);
    struct sw_span span = event->span.span;
    span.stack = trail->stacks.count ? trail->stacks.items[trail->stacks.count - 1] : 0;
    for (size_t i = trail->stacks.count; i < trail->places.count; i++) {
        span.stack = sw_namer_extend(&scribe->namer, span.stack, &trail->places.items[i]);
        SW_VECTOR_PUSH(&trail->stacks, span.stack);
    }
    /* A free-threaded build passes through the same functions, with nothing to wait for. */
    if (span.state == SW_STATE_NO_GIL && !event->span.is_free_threaded &&
        sw_stack_hands_over(&scribe->profile, span.stack))
        span.state = SW_STATE_GIL_WAIT;
    SW_VECTOR_PUSH(&scribe->profile.spans, span);
}

static void add_task_span(struct sw_scribe *scribe, const struct sw_event *event,
                          const struct sw_place *places)
{
    struct sw_span span = event->span.span;
    for (const struct sw_place *place = places; place < places + event->span.added; place++)
        span.stack =
            place->kind == SW_PLACE_LABEL
                ? sw_profile_stack(&scribe->profile, span.stack, scribe->labels.items[place->owner])
                : sw_namer_extend(&scribe->namer, span.stack, place);
    SW_VECTOR_PUSH(&scribe->profile.task_spans, span);
}

static void add_rise(struct sw_scribe *scribe, const struct sw_event *event,
                     const struct sw_place *places)
{
    struct sw_rise rise = event->rise.rise;
    for (size_t i = 0; i < event->rise.added; i++)
        rise.stack = sw_namer_extend(&scribe->namer, rise.stack, &places[i]);
    SW_VECTOR_PUSH(&scribe->profile.rises, rise);
}

static void describe_process(struct sw_profile *profile, const struct sw_event *event)
{
    struct sw_profile_process process = {event->process.pid, event->process.parent_pid,
                                         sw_strings_add(&profile->strings, event->process.command),
                                         sw_strings_add(&profile->strings, event->process.runtime)};
    if (event->id == profile->processes.count)
        SW_VECTOR_PUSH(&profile->processes, process);
    struct sw_profile_process *known = &profile->processes.items[event->id];
    known->command = process.command ? process.command : known->command;
    known->runtime = process.runtime ? process.runtime : known->runtime;
}

static void describe_thread(struct sw_profile *profile, const struct sw_event *event)
{
    struct sw_profile_thread thread = {event->thread.process, event->thread.tid,
                                       sw_strings_add(&profile->strings, event->thread.name)};
    if (event->id == profile->threads.count)
        SW_VECTOR_PUSH(&profile->threads, thread);
    profile->threads.items[event->id] = thread;
}

static void begin_profile(struct sw_scribe *scribe)
{
    const struct sw_recorder_options *options = &scribe->session->options;
    scribe->profile.mode = options->mode;
    scribe->profile.engine = sw_strings_add(&scribe->profile.strings, scribe->engine);
    scribe->namer = (struct sw_namer){
        .profile = &scribe->profile, .internals = options->internals, .source = options->source};
}

static void forget_stacks(struct sw_scribe *scribe)
{
    SW_MAP_EACH (entry, &scribe->trails)
        ((struct trail *)(uintptr_t)entry->value)->stacks.count = 0;
}

static void end_period(struct sw_scribe *scribe, const struct sw_period_end *end)
{
    sw_periods_cut(scribe->periods, &scribe->profile, end);
    forget_stacks(scribe);
    if (!end->renews)
        return;
    scribe->labels.count = 0;
    sw_namer_free(&scribe->namer);
    sw_profile_free(&scribe->profile);
    begin_profile(scribe);
}

static void take_events(struct sw_scribe *scribe, struct sw_batch *batch)
{
    struct sw_profile *profile = &scribe->profile;
    size_t next_place = 0;
    SW_VECTOR_EACH (event, &batch->events) {
        if (scribe->periods && sw_periods_note(scribe->periods, event))
            continue;
        switch (event->kind) {
        case SW_EVENT_PERIOD:
            end_period(scribe, event->period);
            break;
        case SW_EVENT_PROCESS:
            describe_process(profile, event);
            break;
        case SW_EVENT_THREAD:
            describe_thread(profile, event);
            break;
        case SW_EVENT_THREAD_END:
            end_trail(scribe, event->id);
            break;
        case SW_EVENT_FILE:
            sw_namer_add_file(&scribe->namer, event);
            break;
        case SW_EVENT_VM:
            sw_namer_add_vm(&scribe->namer, event);
            break;
        case SW_EVENT_FUNCTION:
            sw_namer_add_function(&scribe->namer, event);
            break;
        case SW_EVENT_LABEL:
            SW_VECTOR_PUSH(&scribe->labels, sw_profile_marker(profile, event->label));
            break;
        case SW_EVENT_TASK_SPAN:
            add_task_span(scribe, event, &batch->places.items[next_place]);
            next_place += event->span.added;
            break;
        case SW_EVENT_RISE:
            add_rise(scribe, event, &batch->places.items[next_place]);
            next_place += event->rise.added;
            break;
        case SW_EVENT_MEMORY:
            SW_VECTOR_PUSH(&profile->memory, event->reading);
            break;
        case SW_EVENT_SPAN:
            add_span(scribe, event, event->span.added ? &batch->places.items[next_place] : NULL);
            next_place += event->span.added;
            break;
        }
    }
}

static void write_batch(struct sw_scribe *scribe, struct sw_batch *batch, bool is_last)
{
    struct sw_profile *profile = &scribe->profile;
    take_events(scribe, batch);
    profile->counters = batch->counters;
    sw_batch_clear(batch);
    if (is_last)
        sw_jit_logs_close(&scribe->jit_logs, profile, &scribe->namer.sources.lines);
    else
        sw_jit_logs_gather(&scribe->jit_logs, profile);
    size_t stack_count = profile->stacks.count;
    if (scribe->writer && !scribe->failed &&
        !sw_weave_writer_append(scribe->writer, profile, &scribe->error))
        scribe->failed = true;
    if (profile->stacks.count < stack_count)
        forget_stacks(scribe);
    sw_namer_trim(&scribe->namer);
}

static void find_perf_rights(void *owner)
{
    struct sw_scribe *scribe = owner;
    scribe->session->perf = sw_probe_rights(&scribe->keeper);
}

static void write_offered(void *owner)
{
    struct sw_scribe *scribe = owner;
    write_batch(scribe, &scribe->batch, false);
}

static void free_scribe(struct sw_scribe *scribe)
{
    while (scribe->trails.count)
        end_trail(scribe, sw_map_next(&scribe->trails, NULL)->key);
    sw_map_free(&scribe->trails);
    SW_VECTOR_FREE(&scribe->labels);
    sw_namer_free(&scribe->namer);
    sw_profile_free(&scribe->profile);
    sw_batch_free(&scribe->batch);
    sw_perf_close(&scribe->keeper);
    free(scribe);
}

struct sw_scribe *sw_scribe_start(struct sw_session *session, const char *engine,
                                  struct sw_weave_writer *writer, struct sw_error *error)
{
    struct sw_scribe *scribe = SW_NEW(struct sw_scribe);
    scribe->session = session;
    scribe->writer = writer;
    scribe->jit_logs.session = session;
    scribe->profile.start_unix_ns = sw_clock_read(CLOCK_REALTIME);
    scribe->profile.rate_hz = session->options.rate_hz;
    scribe->periods = session->options.agent ? session->options.agent->periods : NULL;
    scribe->engine = engine;
    begin_profile(scribe);
    scribe->worker = (struct sw_worker){scribe, .work = write_offered};
    /* The first perf event can take milliseconds, which may be all that a program records. */
    if (session->options.own_process)
        find_perf_rights(scribe);
    else
        scribe->worker.prepare = find_perf_rights;
    if (sw_worker_start(&scribe->worker, error))
        return scribe;
    free_scribe(scribe);
    return NULL;
}

bool sw_scribe_offer(struct sw_scribe *scribe, struct sw_batch *batch)
{
    if (scribe->worker.is_busy)
        return false;
    struct sw_batch empty = scribe->batch;
    empty.counters = batch->counters;
    scribe->batch = *batch;
    *batch = empty;
    sw_worker_submit(&scribe->worker);
    return true;
}

bool sw_scribe_has_failed(const struct sw_scribe *scribe)
{
    return scribe->failed;
}

bool sw_scribe_finish(struct sw_scribe *scribe, struct sw_batch *batch, struct sw_error *error)
{
    sw_worker_stop(&scribe->worker);
    write_batch(scribe, batch, true);
    bool failed = scribe->failed;
    if (failed)
        *error = scribe->error;
    free_scribe(scribe);
    return !failed;
}
