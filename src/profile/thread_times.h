/* What each thread's time went into, whatever a view's mode. */
#pragma once

#include "profile/amount.h"

struct sw_thread_time {
    uint32_t thread, process;
    struct sw_amount all, states[SW_STATE_COUNT];
    struct sw_amount collecting;
    struct sw_amount contended; /* holding the GIL while another waited for it */
    sw_spans contended_spans;
    SW_VECTOR(struct sw_gil_rivalry) waits; /* the longest first */
};

/* The threads that have samples, in the profile's order. */
struct sw_thread_times {
    struct sw_thread_time *items;
    size_t count, capacity;
};

struct sw_thread_times sw_thread_times_of(const struct sw_profile *profile);
void sw_thread_times_free(struct sw_thread_times *times);

/* Running with it, or asleep with it. */
struct sw_amount sw_thread_time_holding(const struct sw_thread_time *time);

/* There, the states that have the GIL mean that a thread is in Python, as many may be at once. */
bool sw_profile_is_free_threaded(const struct sw_profile *profile);

/* "worker (1234)", printable. The caller frees it. */
char *sw_thread_title(const struct sw_profile *profile, uint32_t thread);
