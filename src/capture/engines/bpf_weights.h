/* Shares out the ticks at which a thread was found running among the BPF program's samples.
 *
 * A sample stands for its period of processor time. Ticks that no period explains are a wait for a
 * processor, or samples that failed, and go to a later one. So a thread's states add up to the
 * time on the wall, as under `pause`. */
#pragma once

#include "capture/intake.h"

/* A wait for a processor that is kept for a sample in the functions in which the thread waited. */
struct sw_parked_wait {
    uint64_t functions; /* a hash of them */
    uint64_t end_ns;
    int64_t length_ns;
    uint32_t patience; /* in samples, after which the first that followed it will do */
    sw_places places;  /* of that one */
    enum sw_state state;
};

/* A zeroed one is ready. */
struct sw_bpf_weights {
    int64_t owed_ns;
    /* Of ticks at which it waited for a processor without the GIL. It was then mostly on its way
     * into or out of a sleep, and must not seem to have held the GIL. */
    int64_t lockless_ns;
    int64_t uncounted_ns;
    uint64_t waits_in; /* the functions that it was found waiting in since its last sample, or 0 */
    SW_VECTOR(struct sw_parked_wait) parked;
    bool has_sample;
    sw_places places; /* of its last sample */
    enum sw_state state;
};

void sw_bpf_weights_add_tick(struct sw_bpf_weights *weights, const struct sw_session *session,
                             bool is_lockless);

/* The thread is waiting for a processor at the VM frames that are in the intake. */
void sw_bpf_weights_note_wait(struct sw_bpf_weights *weights, const struct sw_intake *intake);

/* Records the stack that is in the intake. */
void sw_bpf_weights_add_sample(struct sw_bpf_weights *weights, struct sw_intake *intake,
                               struct sw_thread *thread, uint64_t time_ns, uint64_t period_ns);

/* The thread has just been found asleep. */
void sw_bpf_weights_note_sleep(struct sw_bpf_weights *weights, struct sw_thread *thread);

/* Has the thread's next sample from outside stand for all that is owed. */
void sw_bpf_weights_hand_over(struct sw_bpf_weights *weights, struct sw_thread *thread);

/* Gives what is owed to its last sample, or counts it as lost if there was none. Leaves it ready.
 */
void sw_bpf_weights_close(struct sw_bpf_weights *weights, struct sw_thread *thread);
