/* The steps of taking a sample that all engines share: copy a thread, then weave and record it. */
#pragma once

#include "capture/thread.h"
#include "capture/weaver.h"

/* Bytes of C stack that are copied from sp upward, and of a larger stack's outer end. */
enum {
    SW_STACK_COPY_LIMIT = 1024 * 1024,
    SW_OUTER_COPY_SIZE = 64 * 1024
};

struct sw_intake {
    struct sw_session *session;
    bool native; /* C frames are wanted, and the engine can give them */
    struct sw_raw_sample sample;
    enum sw_vm_copy copied;
    struct sw_snapshot snapshot;
    uint8_t *stack_bytes;
    struct sw_weaver weaver;
    /* Optional: is shown each woven sample, even one that has no frames. */
    void (*observe)(struct sw_intake *intake, struct sw_thread *thread, enum sw_state state,
                    const struct sw_system_call *asleep_in);
};

void sw_intake_open(struct sw_intake *intake, struct sw_session *session, bool native);
void sw_intake_close(struct sw_intake *intake);

/* Both copy the VM's frames, and return false if they are torn. The second is for a thread that
 * stands still, and copies its C stack too, from where that has lately begun. */
bool sw_intake_copy(struct sw_intake *intake, struct sw_thread *thread, bool moving);
bool sw_intake_copy_still(struct sw_intake *intake, struct sw_thread *thread);

/* Only the VM's frames, from memory that does not change. */
bool sw_intake_copy_from(struct sw_intake *intake, struct sw_thread *thread,
                         struct sw_reader *reader);

/* Completes such a copy, reading the stack again if it was not where it was expected. */
void sw_intake_use_registers(struct sw_intake *intake, struct sw_thread *thread,
                             const struct sw_registers *registers);

/* Puts a perf probe's registers and stack in the sample that was copied last. With `rest`, the
 * stack beyond the probe is read as it is now. */
void sw_intake_use_probe(struct sw_intake *intake, struct sw_thread *thread,
                         const struct sw_probe *probe, bool rest);

/* Identifies the instruction that the frames copied last stand on. Never 0. */
uint64_t sw_intake_site(const struct sw_intake *intake, const struct sw_thread *thread);

/* Records the sample. `asleep_in` is NULL for a running thread. Returns false if it has to be taken
 * again, for which the intake has then learnt what it needs. */
bool sw_intake_deliver(struct sw_intake *intake, struct sw_thread *thread,
                       const struct sw_system_call *asleep_in);

/* The same in two steps, for a running thread's sample that stands for a time of its own, up to
 * `end_ns` on the monotonic clock. */
bool sw_intake_weave(struct sw_intake *intake, struct sw_thread *thread);
void sw_intake_deliver_past(struct sw_intake *intake, struct sw_thread *thread, uint64_t end_ns,
                            uint64_t duration_ns, uint32_t count);

/* After a failed try: whether another makes sense. If not, the thread has no sample this time. */
bool sw_intake_retry(struct sw_intake *intake, struct sw_thread *thread, int tries_left);
