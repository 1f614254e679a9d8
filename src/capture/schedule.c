#include "capture/schedule.h"

#include "base/clock.h"

enum {
    BACKLOG_LIMIT = 8, /* slots */
    HURRY = 3,         /* times the rate, at most, while catching up */
};

static uint64_t slot_start_ns(const struct sw_schedule *schedule, uint64_t slot)
{
    return slot / schedule->rate_hz * SW_SECOND +
           slot % schedule->rate_hz * SW_SECOND / schedule->rate_hz;
}

static uint64_t slot_at(const struct sw_schedule *schedule, uint64_t now_ns)
{
    uint64_t elapsed_ns = now_ns - schedule->start_ns;
    return elapsed_ns / SW_SECOND * schedule->rate_hz +
           elapsed_ns % SW_SECOND * schedule->rate_hz / SW_SECOND;
}

/* A random time of up to one period. */
static uint64_t draw_ns(struct sw_schedule *schedule)
{
    return sw_hash_word(sw_hash_word(++schedule->random)) % (SW_SECOND / schedule->rate_hz);
}

static void move_to(struct sw_schedule *schedule, uint64_t slot)
{
    schedule->slot = slot;
    schedule->due_ns = schedule->start_ns + slot_start_ns(schedule, slot) + draw_ns(schedule);
}

struct sw_schedule sw_schedule_start(uint64_t start_ns, uint32_t rate_hz, uint64_t seed)
{
    struct sw_schedule schedule = {start_ns, rate_hz, .random = seed};
    move_to(&schedule, 0);
    return schedule;
}

uint64_t sw_schedule_take(struct sw_schedule *schedule, uint64_t now_ns,
                          struct sw_counters *counters)
{
    uint64_t slot = schedule->slot;
    uint64_t present = SW_MAX(slot_at(schedule, now_ns), slot);
    counters->ticks++;
    counters->late += present > slot + 1;
    if (present > slot + BACKLOG_LIMIT) {
        counters->lost += present - BACKLOG_LIMIT - slot;
        slot = present - BACKLOG_LIMIT;
    }
    move_to(schedule, slot + 1);
    if (present > slot + 1)
        schedule->due_ns = now_ns + draw_ns(schedule) * 2 / HURRY;
    return slot_start_ns(schedule, slot + 1);
}

uint64_t sw_schedule_skip(struct sw_schedule *schedule, uint64_t now_ns)
{
    move_to(schedule, SW_MAX(slot_at(schedule, now_ns), schedule->slot));
    return slot_start_ns(schedule, schedule->slot);
}

void sw_schedule_retime(struct sw_schedule *schedule, uint32_t rate_hz, uint64_t from_ns)
{
    schedule->rate_hz = rate_hz;
    move_to(schedule, slot_at(schedule, schedule->start_ns + from_ns) + 1);
}

uint64_t sw_schedule_pass(struct sw_schedule *schedule, uint64_t now_ns)
{
    if (slot_at(schedule, now_ns) > schedule->slot)
        move_to(schedule, slot_at(schedule, now_ns));
    if (schedule->due_ns <= now_ns)
        move_to(schedule, schedule->slot + 1);
    return slot_start_ns(schedule, schedule->slot);
}
