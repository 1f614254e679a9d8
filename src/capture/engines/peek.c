/* The peek engine: reads a thread's VM frames while it runs, and again if they were torn. */
#include "capture/engines/engine.h"

#include "base/clock.h"
#include "os/access.h"

enum {
    TRIES = 24,
    /* Frames that were not all in the one prefetch are from different moments. A stack that keeps
     * moving to new memory is accepted on the VM's checks alone, in the last tries. */
    TRIES_WITH_MISSES = 8,
};

void sw_peek_sample(struct sw_intake *intake, struct sw_thread *thread)
{
    int tries = TRIES;
    do {
        if (!sw_intake_copy(intake, thread, true) ||
            (intake->snapshot.missed && intake->sample.vm.count && tries > TRIES_WITH_MISSES))
            continue;
        intake->sample.c_frames_withheld = intake->native;
        if (sw_intake_deliver(intake, thread, NULL))
            return;
    } while (sw_intake_retry(intake, thread, --tries));
}

static void *start(struct sw_intake *intake, struct sw_family *family)
{
    (void)family;
    return intake;
}

static void sample(void *state, struct sw_thread *thread)
{
    struct sw_intake *intake = state;
    sw_peek_sample(intake, thread);
    if (intake->weaver.unfolded.lacks_inlined)
        sw_session_warn(
            intake->session,
            "a thread that is not stopped does not show where in compiled code it is, so "
            "functions that the JIT inlined count as their callers; --engine pause tells them "
            "apart");
}

const struct sw_engine sw_peek_engine = {
    .name = "peek",
    .trust_ns = 100 * SW_MICROSECOND,
    .check = sw_access_can_read,
    .start = start,
    .sample = sample,
};
