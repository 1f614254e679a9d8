#include "capture/memory_watch.h"

#include "base/clock.h"
#include "base/product.h"
#include "os/usage.h"

#include <string.h>

#define SWEEP_EVERY_NS (250 * SW_MILLISECOND)
#define READING_SPACING_NS (100 * SW_MICROSECOND)

enum {
    /* A thread that frees as fast as it allocates takes faults that explain no later rise. */
    RECOUNT_TICKS = 4,
    /* The process's count is read before its threads', which may be so far ahead of it. */
    LEAD_FAULTS = 256,
    OWED_LIMIT = 64,
    SIGHTING_LIMIT = 64,
};

struct fault_counter {
    int fd;
    uint64_t last;
};

/* Samples in a row with one stack. */
struct sighting {
    size_t start, depth; /* among its account's places */
    uint64_t count;
};

struct account {
    uint32_t id;
    pid_t tid;
    struct fault_counter faults;
    uint64_t weight; /* in the rise at hand */
    /* Where it ran since the last tick, and just before unless it was asleep. */
    SW_VECTOR(struct sighting) sightings;
    sw_places places;
    bool is_fresh;                  /* it was sampled since the last tick */
    SW_VECTOR(struct sw_rise) owed; /* until it is known where it was */
};

struct gauge {
    uint32_t id, first_thread;
    pid_t pid;
    int fd;
    struct fault_counter faults;
    int64_t stray_faults; /* the process's, less its known threads' */
    uint64_t resident_bytes, counted_tick, seen_ns;
    bool has_baseline;
    sw_threads runners; /* since the last reading */
};

struct sw_memory_watch {
    struct sw_family *family;
    struct sw_session *session;
    struct sw_intake *intake;
    struct sw_map accounts, gauges; /* by the numbers of their threads and processes */
    SW_VECTOR(struct gauge *) due;
    uint64_t next_sweep_ns, next_reading_ns;
};

static void send_rise(struct sw_session *session, struct sw_rise rise,
                      const struct sw_place *places, size_t depth)
{
    struct sw_batch *batch = &session->batch;
    if (!rise.bytes || sw_batch_is_full(batch))
        return;
    SW_VECTOR_PUSH(&batch->events,
                   (struct sw_event){SW_EVENT_RISE, rise.thread, .rise = {rise, depth}});
    for (size_t i = 0; i < depth; i++)
        SW_VECTOR_PUSH(&batch->places, places[i]);
}

static void send_placeless(struct sw_session *session, struct sw_rise rise, enum sw_marker why)
{
    struct sw_place place = sw_marker_place(why, 0);
    send_rise(session, rise, &place, 1);
}

/* Takes the lowest part of a rise, by its share of the weights that are left. */
static struct sw_rise take_share(struct sw_rise *left, uint64_t weight, uint64_t *weights)
{
    struct sw_rise share = *left;
    share.bytes = *weights ? sw_scale(left->bytes, weight, *weights) : 0;
    *weights -= weight;
    left->bytes -= share.bytes;
    left->from_bytes += share.bytes;
    return share;
}

static void send_reading(struct sw_session *session, const struct gauge *gauge, uint64_t time_ns)
{
    if (gauge->resident_bytes && !sw_batch_is_full(&session->batch))
        SW_VECTOR_PUSH(&session->batch.events,
                       (struct sw_event){SW_EVENT_MEMORY, gauge->id,
                                         .reading = {time_ns, gauge->resident_bytes, gauge->id}});
}

/* A rise came somewhere among the samples around it, so each gets as much. */
static void settle(struct sw_memory_watch *watch, struct account *account)
{
    SW_VECTOR_EACH (rise, &account->owed) {
        uint64_t samples = 0;
        SW_VECTOR_EACH (sighting, &account->sightings)
            samples += sighting->count;
        SW_VECTOR_EACH (sighting, &account->sightings)
            send_rise(watch->session, take_share(rise, sighting->count, &samples),
                      account->places.items + sighting->start, sighting->depth);
        send_placeless(watch->session, *rise, SW_MARK_UNSAMPLED);
    }
    account->owed.count = 0;
}

static void forget_sightings(struct account *account, bool keeps_last)
{
    if (!keeps_last || !account->sightings.count) {
        account->sightings.count = account->places.count = 0;
        return;
    }
    struct sighting last = account->sightings.items[account->sightings.count - 1];
    memmove(account->places.items, account->places.items + last.start,
            last.depth * sizeof(struct sw_place));
    account->sightings.items[0] = (struct sighting){0, last.depth, 1};
    account->sightings.count = 1;
    account->places.count = last.depth;
}

static uint64_t count_faults(struct fault_counter *counter, pid_t pid, pid_t tid)
{
    uint64_t now, before = counter->last;
    if (!sw_usage_faults(&counter->fd, pid, tid, &now))
        return 0;
    counter->last = now;
    return now - SW_MIN(before, now);
}

static struct account *account_of(struct sw_memory_watch *watch, const struct sw_thread *thread)
{
    struct account *account = sw_map_get_pointer(&watch->accounts, thread->id);
    if (!account) {
        account = SW_NEW(struct account);
        *account = (struct account){thread->id, thread->task.tid, .faults.fd = -1};
        sw_map_put(&watch->accounts, thread->id, (uintptr_t)account);
    }
    return account;
}

static struct gauge *gauge_of(struct sw_memory_watch *watch, const struct sw_thread *thread)
{
    const struct sw_process *process = thread->process;
    struct gauge *gauge = sw_map_get_pointer(&watch->gauges, process->id);
    if (!gauge) {
        const struct sw_thread *first = sw_family_thread(watch->family, process->pid);
        gauge = SW_NEW(struct gauge);
        *gauge = (struct gauge){process->id, (first ? first : thread)->id, process->pid, .fd = -1,
                                .faults.fd = -1};
        sw_map_put(&watch->gauges, process->id, (uintptr_t)gauge);
    }
    return gauge;
}

/* Gives each runner its faults as its weight, and returns those of threads that were not seen. */
static uint64_t weigh(struct sw_memory_watch *watch, struct gauge *gauge)
{
    gauge->counted_tick = watch->session->to.tick;
    int64_t stray = gauge->stray_faults + (int64_t)count_faults(&gauge->faults, gauge->pid, 0);
    SW_VECTOR_EACH (thread, &gauge->runners) {
        struct account *account = account_of(watch, *thread);
        account->weight = count_faults(&account->faults, gauge->pid, account->tid);
        stray -= (int64_t)account->weight;
    }
    gauge->stray_faults = gauge->has_baseline ? SW_MAX(SW_MIN(stray, 0), -LEAD_FAULTS) : 0;
    return SW_MAX(stray, 0);
}

/* Some kernels count no faults, and a rise may be read just after its faults were. */
static uint64_t sum_weights(struct sw_memory_watch *watch, const struct gauge *gauge,
                            uint64_t stray)
{
    uint64_t sum = stray;
    SW_VECTOR_EACH (thread, &gauge->runners)
        sum += account_of(watch, *thread)->weight;
    if (sum)
        return sum;
    SW_VECTOR_EACH (thread, &gauge->runners) {
        struct account *account = account_of(watch, *thread);
        sum += account->weight = account->places.count || !(*thread)->asleep;
    }
    return sum;
}

static void share_out(struct sw_memory_watch *watch, const struct gauge *gauge, uint64_t stray,
                      struct sw_rise left)
{
    uint64_t weights = sum_weights(watch, gauge, stray);
    SW_VECTOR_EACH (thread, &gauge->runners) {
        struct account *account = account_of(watch, *thread);
        if (!account->weight)
            continue;
        struct sw_rise share = take_share(&left, account->weight, &weights);
        share.thread = account->id;
        SW_VECTOR_PUSH(&account->owed, share);
    }
    send_placeless(watch->session, left,
                   watch->session->options.own_process ? SW_MARK_OURS : SW_MARK_UNSEEN);
}

static void read_gauge(struct sw_memory_watch *watch, struct gauge *gauge)
{
    struct sw_session *session = watch->session;
    uint64_t before = gauge->resident_bytes, now = 0;
    for (size_t i = 0; !now && i < gauge->runners.count; i++)
        now = sw_usage_resident_bytes(&gauge->fd, gauge->pid, gauge->runners.items[i]->task.tid);
    if (!now)
        return;
    gauge->resident_bytes = now;
    gauge->seen_ns = session->from.ns;
    if (now != before)
        send_reading(session, gauge, session->from.ns);
    bool is_stale = gauge->runners.items[0]->process->threads.count > 1 &&
                    session->to.tick - gauge->counted_tick >= RECOUNT_TICKS;
    uint64_t stray = now != before || is_stale || !gauge->has_baseline ? weigh(watch, gauge) : 0;
    if (now > before && gauge->has_baseline)
        share_out(watch, gauge, stray,
                  (struct sw_rise){session->from.ns, now - before, before, gauge->first_thread, 0});
    gauge->has_baseline = true;
}

static void enlist(struct sw_memory_watch *watch, struct sw_thread *thread)
{
    /* Until its exec, its memory is its parent's. */
    if (thread->process->before_exec)
        return;
    struct gauge *gauge = gauge_of(watch, thread);
    if (!gauge->runners.count)
        SW_VECTOR_PUSH(&watch->due, gauge);
    SW_VECTOR_PUSH(&gauge->runners, thread);
}

/* Page faults are the kernel's time, in which no signal comes, so a thread that grows fast may give
 * no sample. Its VM's frames can still be read from outside. */
static void look_for(struct sw_memory_watch *watch, struct sw_thread *thread)
{
    struct sw_intake *intake = watch->intake;
    if (!thread->asleep && thread->process->vm) {
        if (!sw_intake_copy(intake, thread, true) || !intake->sample.vm.count)
            return;
        intake->sample.c_frames_withheld = intake->native;
        if (sw_intake_weave(intake, thread))
            sw_memory_watch_note(watch, thread, &intake->weaver.places);
    } else if (thread->asleep && thread->has_span && thread->state == SW_STATE_GIL_WAIT) {
        /* It waits on the line at which it last ran. */
        sw_places places = thread->places;
        while (places.count && places.items[places.count - 1].kind != SW_PLACE_VM)
            places.count--;
        sw_memory_watch_note(watch, thread, &places);
    }
}

/* A running thread of which nothing could be learnt is waited for. */
static void follow_up(struct sw_memory_watch *watch, struct sw_thread *thread, bool has_fallen)
{
    struct account *account = account_of(watch, thread);
    if (account->owed.count && !account->is_fresh)
        look_for(watch, thread);
    if (account->is_fresh || thread->asleep || account->owed.count >= OWED_LIMIT)
        settle(watch, account);
    account->is_fresh = false;
    /* A sample from a fall is likely of the code that freed, which has no part in the next rise. */
    forget_sightings(account, !thread->asleep && !has_fallen);
}

static void close_account(struct sw_memory_watch *watch, struct account *account)
{
    settle(watch, account);
    sw_map_remove(&watch->accounts, account->id);
    sw_auto_close(&account->faults.fd);
    SW_VECTOR_FREE(&account->sightings);
    SW_VECTOR_FREE(&account->places);
    SW_VECTOR_FREE(&account->owed);
    free(account);
}

/* A last reading tells how long the process lasted. */
static void close_gauge(struct sw_memory_watch *watch, struct gauge *gauge)
{
    send_reading(watch->session, gauge, gauge->seen_ns);
    sw_map_remove(&watch->gauges, gauge->id);
    sw_auto_close(&gauge->fd);
    sw_auto_close(&gauge->faults.fd);
    SW_VECTOR_FREE(&gauge->runners);
    free(gauge);
}

static void sweep(struct sw_memory_watch *watch, bool all)
{
    SW_VECTOR(struct account *) accounts = {0};
    SW_VECTOR(struct gauge *) gauges = {0};
    SW_MAP_EACH (entry, &watch->accounts) {
        struct account *account = (struct account *)(uintptr_t)entry->value;
        const struct sw_thread *thread = sw_family_thread(watch->family, account->tid);
        if (all || !thread || thread->id != account->id)
            SW_VECTOR_PUSH(&accounts, account);
    }
    SW_MAP_EACH (entry, &watch->gauges) {
        struct gauge *gauge = (struct gauge *)(uintptr_t)entry->value;
        const struct sw_process *process = sw_family_process(watch->family, gauge->pid);
        bool lives = process && process->id == gauge->id;
        if (lives)
            gauge->seen_ns = watch->session->from.ns;
        if (all || !lives)
            SW_VECTOR_PUSH(&gauges, gauge);
    }
    SW_VECTOR_EACH (account, &accounts)
        close_account(watch, *account);
    SW_VECTOR_EACH (gauge, &gauges)
        close_gauge(watch, *gauge);
    SW_VECTOR_FREE(&accounts);
    SW_VECTOR_FREE(&gauges);
}

void sw_memory_watch_tick(struct sw_memory_watch *watch)
{
    uint64_t now_ns = watch->session->now_ns;
    if (now_ns < watch->next_reading_ns)
        return;
    watch->next_reading_ns = now_ns + READING_SPACING_NS;
    /* The kernel can take pages from a process that never runs. */
    bool sweeps = now_ns >= watch->next_sweep_ns;
    const sw_threads *active = &watch->family->roster.active;
    SW_VECTOR_EACH (thread, active)
        if ((*thread)->quiet_ticks <= 1 || sweeps)
            enlist(watch, *thread);
    if (sweeps) {
        SW_MAP_EACH (entry, &watch->family->processes) {
            struct sw_thread *first = sw_family_thread(watch->family, (pid_t)entry->key);
            if (first && first->dormant)
                enlist(watch, first);
        }
    }
    SW_VECTOR_EACH (gauge, &watch->due) {
        uint64_t before = (*gauge)->resident_bytes;
        read_gauge(watch, *gauge);
        SW_VECTOR_EACH (thread, &(*gauge)->runners)
            follow_up(watch, *thread, (*gauge)->resident_bytes < before);
        (*gauge)->runners.count = 0;
    }
    watch->due.count = 0;
    if (sweeps) {
        watch->next_sweep_ns = now_ns + SWEEP_EVERY_NS;
        sweep(watch, false);
    }
}

void sw_memory_watch_note(struct sw_memory_watch *watch, const struct sw_thread *thread,
                          const sw_places *places)
{
    struct account *account = account_of(watch, thread);
    /* The sample that was waited for is the one that knows. */
    if (account->owed.count > 1 && !account->is_fresh)
        forget_sightings(account, false);
    else if (account->sightings.count == SIGHTING_LIMIT)
        forget_sightings(account, true);
    account->is_fresh = true;
    struct sw_place untaken = sw_marker_place(SW_MARK_UNTAKEN, 0);
    sw_places stack = places && places->count ? *places : (sw_places){&untaken, 1, 1};
    if (account->sightings.count) {
        struct sighting *last = &account->sightings.items[account->sightings.count - 1];
        if (last->depth == stack.count && !memcmp(account->places.items + last->start, stack.items,
                                                  stack.count * sizeof untaken)) {
            last->count++;
            return;
        }
    }
    SW_VECTOR_PUSH(&account->sightings, {account->places.count, stack.count, 1});
    sw_places_append(&account->places, &stack, 0);
}

void sw_memory_watch_interrupt(struct sw_memory_watch *watch)
{
    SW_MAP_EACH (entry, &watch->gauges)
        ((struct gauge *)(uintptr_t)entry->value)->has_baseline = false;
    SW_MAP_EACH (entry, &watch->accounts) {
        struct account *account = (struct account *)(uintptr_t)entry->value;
        settle(watch, account);
        forget_sightings(account, false);
    }
    watch->next_sweep_ns = 0;
}

struct sw_memory_watch *sw_memory_watch_open(struct sw_family *family, struct sw_intake *intake)
{
    struct sw_memory_watch *watch = SW_NEW(struct sw_memory_watch);
    *watch =
        (struct sw_memory_watch){.family = family, .session = family->session, .intake = intake};
    return watch;
}

void sw_memory_watch_close(struct sw_memory_watch *watch)
{
    sweep(watch, true);
    sw_map_free(&watch->accounts);
    sw_map_free(&watch->gauges);
    SW_VECTOR_FREE(&watch->due);
    free(watch);
}
