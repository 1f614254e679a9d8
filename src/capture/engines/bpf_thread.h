/* A thread that the BPF program samples: its clocks, and what the program is told to copy. */
#pragma once

#include "bpf/loader.h"
#include "capture/intake.h"
#include "tap/board.h"

/* A perf event with the program on it; -1 for both while it is closed. */
struct sw_bpf_thread_clock {
    int event_fd, link_fd;
};

struct sw_bpf_thread {
    struct sw_bpf_seat *seat; /* NULL while it has no clock */
    uint16_t seat_number;
    /* The starter takes one sample at once, which stands for the tick that found the thread. */
    struct sw_bpf_thread_clock clock, starter;
    uint64_t opened_ns, period_ns;
    uint64_t samples;    /* at this period */
    uint32_t generation; /* of the process, that the seat describes */
    uint64_t cookie_address;
    uint8_t cookie[SW_COOKIE_SIZE];
    struct sw_recipe recipe;
    _Atomic uint64_t libraries[SW_LIBRARY_LIMIT];
};

/* Starts its clocks, unless that is denied or the program cannot follow its VM's frames. */
bool sw_bpf_thread_open(struct sw_bpf_thread *seated, struct sw_intake *intake,
                        struct sw_thread *thread, uint16_t seat_number);
void sw_bpf_thread_close(struct sw_bpf_thread *seated);
void sw_bpf_thread_close_starter(struct sw_bpf_thread *seated);

/* Whether its process still runs the program that it ran when the clocks were opened. */
bool sw_bpf_thread_is_current(const struct sw_bpf_thread *seated, const struct sw_thread *thread);

/* Tells the program what we have learnt of the thread. Fails if its process has a VM by now whose
 * frames the program cannot follow. */
bool sw_bpf_thread_publish(struct sw_bpf_thread *seated, struct sw_thread *thread);

/* Draws another period every few samples, in case this one is in step with the thread. */
void sw_bpf_thread_note_sample(struct sw_bpf_thread *seated, const struct sw_session *session,
                               uint64_t time_ns);
