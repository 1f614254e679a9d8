/* Keeps the pause engine's stops from skidding into system calls.
 *
 * A request to stop takes microseconds to reach another processor, but the kernel acts on it at
 * once if the thread makes a system call meanwhile. That call would get the samples of the code
 * that follows it. So where stops are seen to skid, we sleep on that thread's processor: the timer
 * that wakes us then holds it where it is. This costs it our whole tick, and serves one thread at a
 * time. */
#pragma once

#include "capture/family.h"
#include "os/processor.h"

/* Zero it to start. */
struct sw_escort {
    pid_t tid; /* or 0 */
    uint32_t stops_left;
    uint64_t last_tick;
    bool is_pinned;
    struct sw_processors before;
    uint64_t due_ns;
    uint32_t lateness;
    uint64_t barred_until_ns;
    uint64_t stops, skids;
};

/* A stop may have skidded if it ended a system call, elsewhere than the thread had just been seen.
 */
void sw_escort_note_stop(struct sw_escort *escort, struct sw_thread *thread, bool skidded);

/* Call the first before sleeping until a tick, and the second when the tick has come. */
void sw_escort_lie_in_wait(struct sw_escort *escort, struct sw_family *family, uint64_t until_ns);
void sw_escort_wake(struct sw_escort *escort, const struct sw_session *session);

/* Warns if many stops skidded all the same. */
void sw_escort_end(struct sw_escort *escort, struct sw_session *session);
