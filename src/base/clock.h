/* Time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define SW_MICROSECOND UINT64_C(1000)
#define SW_MILLISECOND UINT64_C(1000000)
#define SW_SECOND UINT64_C(1000000000)

static inline uint64_t sw_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SW_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t sw_clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return sw_timespec_ns(time);
}

static inline uint64_t sw_now_ns(void)
{
    return sw_clock_read(CLOCK_MONOTONIC);
}

/* The clock of the processor time of one of this process's threads. */
static inline clockid_t sw_thread_clock(pid_t tid)
{
    enum {
        THREAD_CPU_CLOCK = 6 /* the low bits of its id */
    };
    return (clockid_t)(~(unsigned)tid << 3 | THREAD_CPU_CLOCK);
}

static inline uint64_t sw_kernel_tick_ns(void)
{
    struct timespec tick = {.tv_nsec = 10 * SW_MILLISECOND};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}

static inline struct timespec sw_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SW_SECOND), (long)(ns % SW_SECOND)};
}
