/* When to take each tick.
 *
 * Time is cut into slots of one period, and each tick falls at a random point of its slot. The rate
 * is then exact, and no periodic program can lock onto it. */
#pragma once

#include "profile/profile.h"

struct sw_schedule {
    uint64_t start_ns;
    uint32_t rate_hz;
    uint64_t slot;   /* the next tick's */
    uint64_t due_ns; /* when that is, on the monotonic clock */
    uint64_t random;
};

struct sw_schedule sw_schedule_start(uint64_t start_ns, uint32_t rate_hz, uint64_t seed);

/* Takes the tick that is due, and counts it. After a delay of a few periods the missed ticks follow
 * quickly; after a longer one they are lost. Returns the time since the start up to which the ticks
 * so far stand. */
uint64_t sw_schedule_take(struct sw_schedule *schedule, uint64_t now_ns,
                          struct sw_counters *counters);

/* Goes on from the present, as if the time since the last tick had not been asked for. Returns the
 * time since the start from which the next tick stands. */
uint64_t sw_schedule_skip(struct sw_schedule *schedule, uint64_t now_ns);

/* Goes on at another rate, from so long after the start. */
void sw_schedule_retime(struct sw_schedule *schedule, uint32_t rate_hz, uint64_t from_ns);

/* Drops every tick that is due by now, the present slot's too. Returns where the next one's slot
 * starts. */
uint64_t sw_schedule_pass(struct sw_schedule *schedule, uint64_t now_ns);
