/* A recorded thread, and the span of samples that it is in.
 *
 * A span stays open, and grows with every tick, until the thread is shown to be somewhere else. So
 * a thread that stays asleep costs nothing. */
#pragma once

#include "capture/process.h"
#include "os/perf.h"
#include "os/snapshot.h"
#include "os/task.h"

struct sw_thread {
    struct sw_process *process;
    struct sw_task task;
    uint32_t id;

    /* What is known of its place in the current program. */
    uint32_t generation;
    struct sw_vm_thread vm;
    struct sw_snapshot_plan plan;
    uint64_t stack_bottom, stack_top; /* the part to copy; 0 until it is known */
    uint64_t name_hash, name_due_ns, name_interval_ns;

    /* Its open span. */
    bool has_span;
    bool awaited; /* a sample has been asked for, which will count from `asked_at` */
    enum sw_state state;
    struct sw_moment span_start, asked_at;
    sw_places places;   /* outermost first */
    size_t places_sent; /* how many of them the scribe has from its last span */
    uint64_t placed_ns; /* with no span open: when it was last sampled at `places`, or 0 */
    /* If set, the span lacks its C frames, and the next sample from this site takes its place. */
    uint64_t doubtful_site;

    /* For the sampler and the roster. */
    uint64_t turns;     /* sw_task_turns when it was last read, or 0 */
    uint64_t looked_ns; /* when it was last seen to run */
    uint64_t visited_tick;
    size_t roster_index;
    struct sw_perf_event tripwire;
    uint32_t quiet_ticks; /* that it has slept through */
    bool asleep, dormant, wire_tried;

    /* For the pause engine, stop_safety.h and escort.h. */
    struct sw_perf_event probe;
    uint64_t probe_asked_ns; /* 0 unless a probe is on its way */
    uint64_t probed_site, wary_until_ns;
    uint64_t requested_site; /* where it was last seen before its stop */
    uint32_t suspect_stops;  /* for which a skid would not be its first */
    uint32_t slow_stops;     /* in a row that were too late to wait for */
    bool held;               /* asked to stop, and not yet released */
    bool is_frail;           /* one of its process's frail sleepers */
};

struct sw_thread *sw_thread_open(struct sw_process *process, pid_t tid, pid_t inner_tid);
void sw_thread_close(struct sw_thread *thread);

/* Forgets what it knew if its process has another program by now. */
void sw_thread_refresh(struct sw_thread *thread);

/* The next sample will stand for the time from the current tick on, or from an earlier one, however
 * late it comes. */
void sw_thread_await(struct sw_thread *thread);
void sw_thread_await_from(struct sw_thread *thread, struct sw_moment start);

/* From the current or awaited tick on, the thread is at `places`; or nowhere that is recorded. */
void sw_thread_show(struct sw_thread *thread, enum sw_state state, const sw_places *places);
void sw_thread_hide(struct sw_thread *thread);

/* Sends a span that is apart from the open one. */
void sw_thread_add_span(struct sw_thread *thread, struct sw_span span, const sw_places *places);

/* Sends its open span as far as it is known, between ticks. */
void sw_thread_flush(struct sw_thread *thread);
