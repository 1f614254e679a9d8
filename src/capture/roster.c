#include "capture/roster.h"

#include "capture/engines/probe.h"

#include <sys/epoll.h>

enum {
    QUIET_TICKS_NEEDED = 12, /* more than a wait for the GIL lasts */
    RATE_FOR_EACH_QUIET_TICK_HZ = 25,
    CALM_POLLS = 8,
    SUSPICIOUS_POLLS = 64,
};

void sw_roster_open(struct sw_roster *roster)
{
    *roster = (struct sw_roster){.epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
}

void sw_roster_close(struct sw_roster *roster)
{
    SW_VECTOR_FREE(&roster->active);
    SW_VECTOR_FREE(&roster->wired);
    SW_VECTOR_FREE(&roster->polled);
    sw_auto_close(&roster->epoll_fd);
}

static sw_threads *list_of(struct sw_roster *roster, const struct sw_thread *thread)
{
    if (!thread->dormant)
        return &roster->active;
    return thread->tripwire.ring ? &roster->wired : &roster->polled;
}

void sw_roster_add(struct sw_roster *roster, struct sw_thread *thread)
{
    sw_threads *list = list_of(roster, thread);
    thread->roster_index = list->count;
    SW_VECTOR_PUSH(list, thread);
}

void sw_roster_remove(struct sw_roster *roster, struct sw_thread *thread)
{
    sw_threads *list = list_of(roster, thread);
    struct sw_thread *last = list->items[--list->count];
    list->items[thread->roster_index] = last;
    last->roster_index = thread->roster_index;
}

static bool has_run(struct sw_thread *thread)
{
    return sw_task_turns(&thread->task) != thread->turns;
}

static void set_tripwire(struct sw_roster *roster, struct sw_thread *thread)
{
    struct sw_perf_event *wire = &thread->tripwire;
    bool is_new = !wire->ring;
    if (is_new && (thread->process->session->perf == SW_PERF_NONE ||
                   !sw_perf_open_tripwire(wire, thread->task.tid)))
        return;
    /* One shot, since the event of a thread that has ended would be ready for ever. */
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = thread}};
    if (!sw_task_may_keep(wire->fd) ||
        epoll_ctl(roster->epoll_fd, is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, wire->fd, &event) < 0)
        sw_perf_close(wire);
    else
        sw_perf_switch(wire, true);
}

/* At the agent's low rates, a dozen looks at a thread cost more than its tripwire does. */
static uint32_t quiet_ticks_needed(const struct sw_session *session)
{
    if (!session->options.agent || session->perf == SW_PERF_NONE)
        return QUIET_TICKS_NEEDED;
    return SW_MIN(session->options.rate_hz / RATE_FOR_EACH_QUIET_TICK_HZ, QUIET_TICKS_NEEDED);
}

void sw_roster_consider(struct sw_roster *roster, struct sw_thread *thread)
{
    /* One thread is as cheap to poll as the tripwires are. */
    if (thread->quiet_ticks < quiet_ticks_needed(thread->process->session) || !thread->asleep ||
        !thread->turns || roster->active.count == 1)
        return;
    sw_roster_remove(roster, thread);
    sw_probe_forget(thread);
    set_tripwire(roster, thread);
    thread->dormant = true;
    sw_roster_add(roster, thread);
    if (has_run(thread))
        sw_roster_activate(roster, thread);
}

void sw_roster_activate(struct sw_roster *roster, struct sw_thread *thread)
{
    if (!thread->dormant)
        return;
    sw_roster_remove(roster, thread);
    if (thread->tripwire.ring)
        sw_perf_switch(&thread->tripwire, false);
    thread->dormant = false;
    thread->quiet_ticks = 0;
    sw_roster_add(roster, thread);
}

void sw_roster_wake_wired(struct sw_roster *roster)
{
    if (!roster->wired.count)
        return;
    struct epoll_event events[64];
    for (int count = SW_COUNT(events); count == SW_COUNT(events);) {
        count = epoll_wait(roster->epoll_fd, events, SW_COUNT(events), 0);
        for (int i = 0; i < count; i++)
            sw_roster_activate(roster, events[i].data.ptr);
    }
}

void sw_roster_wake_polled(struct sw_roster *roster, bool suspicious)
{
    size_t polls = SW_MIN(roster->polled.count, suspicious ? SUSPICIOUS_POLLS : CALM_POLLS);
    /* The agent's next tick is too far off to catch what this one misses. */
    if (polls && suspicious && roster->polled.items[0]->process->session->options.agent)
        polls = roster->polled.count;
    while (polls-- > 0 && roster->polled.count) {
        struct sw_thread *thread =
            roster->polled.items[roster->next_polled++ % roster->polled.count];
        /* Perf may have become available since it fell dormant. */
        bool can_wire = thread->process->session->perf != SW_PERF_NONE && !thread->wire_tried;
        thread->wire_tried |= can_wire;
        if (can_wire || has_run(thread))
            sw_roster_activate(roster, thread);
    }
}
