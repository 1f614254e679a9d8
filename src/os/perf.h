/* Our uses of perf events, none of which stops the thread.
 *
 * Many systems deny perf events to ordinary users, so every caller has a way to do without. */
#pragma once

#include "walk/sample.h"

#include <sys/types.h>

struct sw_perf_event {
    int fd;
    struct perf_event_mmap_page *ring; /* NULL while it is closed */
    size_t ring_size;
};

/* An event whose descriptor polls as readable once the thread has been scheduled, or has ended.
 * Both kinds open switched off, and set errno on failure. */
bool sw_perf_open_tripwire(struct sw_perf_event *event, pid_t tid);

/* An event that copies the thread's registers and the innermost part of its stack. It sees a thread
 * inside the kernel only if `in_kernel`, which takes more rights. */
bool sw_perf_open_probe(struct sw_perf_event *event, pid_t tid, bool in_kernel);

void sw_perf_switch(const struct sw_perf_event *event, bool on);
void sw_perf_close(struct sw_perf_event *event);

/* Sends a thread a signal after each period of its processor time, unless it is in the kernel just
 * then, so that no system call is ever interrupted. Returns a descriptor, or -1 with errno set. */
int sw_perf_open_clock(pid_t tid, uint64_t period_ns, int signal);
void sw_perf_close_clock(int fd);

/* One that runs in the kernel too, and does nothing but what is attached to it. It opens switched
 * off, and is started for good or for one period. */
int sw_perf_open_silent_clock(pid_t tid, uint64_t period_ns);
bool sw_perf_start_clock(int fd, bool once);
void sw_perf_retune_clock(int fd, uint64_t period_ns);

enum {
    SW_PROBE_STACK_SIZE = 16 * 1024
};

struct sw_probe {
    struct sw_registers registers;
    bool in_kernel;
    size_t stack_size;
    uint8_t stack[SW_PROBE_STACK_SIZE]; /* from sp upward */
};

/* Asks for one copy, which is made once the thread has run for 10 microseconds more. */
void sw_perf_probe_request(struct sw_perf_event *event);

/* Does not wait. */
bool sw_perf_probe_collect(struct sw_perf_event *event, struct sw_probe *probe);
