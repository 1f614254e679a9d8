/* Shares out the ticks at which a thread was found running among the BPF program's samples.
 *
 * A sample stands for its period of processor time. Ticks that no period explains are a wait for a
 * processor, or samples that failed, and go to the next one. So a thread's states add up to the
 * time on the wall, as under `pause`. */
#pragma once

#include "capture/intake.h"

/* A zeroed one is ready. */
struct sw_tab {
    int64_t owed_ns;
    /* Of ticks at which it waited for a processor without the GIL. It was then mostly on its way
     * into or out of a sleep, and must not seem to have held the GIL. */
    int64_t lockless_ns;
    int64_t uncounted_ns;
    sw_places places; /* of its last sample */
    enum sw_state state;
};

void sw_tab_add_tick(struct sw_tab *tab, const struct sw_session *session, bool is_lockless);

/* Records the stack that is in the intake. */
void sw_tab_pay(struct sw_tab *tab, struct sw_intake *intake, struct sw_thread *thread,
                uint64_t time_ns, uint64_t period_ns);

/* The thread has just been found asleep. */
void sw_tab_note_sleep(struct sw_tab *tab, struct sw_thread *thread);

/* Has the thread's next sample from outside stand for all that is owed. */
void sw_tab_hand_over(struct sw_tab *tab, struct sw_thread *thread);

/* Gives what is owed to its last sample, or counts it as lost if there was none. Leaves it ready.
 */
void sw_tab_close(struct sw_tab *tab, struct sw_thread *thread);
