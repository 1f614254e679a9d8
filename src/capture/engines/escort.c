#include "capture/engines/escort.h"

#include "base/clock.h"

#define SHORTEST_WAIT_NS (120 * SW_MICROSECOND) /* moving takes much of that */
#define LATE_NS (500 * SW_MICROSECOND)
#define BARRED_NS (2 * SW_SECOND)

enum {
    /* Two skids within so many stops earn an escort for so many. At any rate of skidding, that
     * leaves about 2 % of a thread's stops to skid. */
    CLOSE_STOPS = 10,
    ESCORTED_STOPS = 64,
    ESCORTED_TICKS = 1000, /* for a thread that has gone to sleep */
    /* We give up where over a quarter of our wake-ups are late. */
    FOR_BEING_LATE = 3,
    TOO_LATE = 24,
    NOTABLE_SKIDS = 100,
    NOTABLE_PERCENT = 10,
};

void sw_escort_note_stop(struct sw_escort *escort, struct sw_thread *thread, bool skidded)
{
    const struct sw_session *session = thread->process->session;
    escort->stops++;
    escort->skids += skidded;
    if (thread->task.tid == escort->tid && !--escort->stops_left)
        escort->tid = 0;
    if (skidded && thread->suspect_stops && !escort->tid &&
        session->now_ns >= escort->barred_until_ns && sw_processor_can_be_taken(&thread->task)) {
        escort->tid = thread->task.tid;
        escort->stops_left = ESCORTED_STOPS;
        escort->last_tick = session->to.tick + ESCORTED_TICKS;
    }
    /* Escorted stops say nothing of skidding, so the suspicion outlasts them. */
    if (skidded)
        thread->suspect_stops = CLOSE_STOPS;
    else if (thread->suspect_stops && thread->task.tid != escort->tid)
        thread->suspect_stops--;
}

static void unpin(struct sw_escort *escort)
{
    if (escort->is_pinned)
        sw_processor_leave(&escort->before);
    escort->is_pinned = false;
}

void sw_escort_lie_in_wait(struct sw_escort *escort, struct sw_family *family, uint64_t until_ns)
{
    if (!escort->tid)
        return;
    unpin(escort);
    const struct sw_thread *thread = sw_family_thread(family, escort->tid);
    if (!thread)
        escort->tid = 0;
    else if (sw_now_ns() + SHORTEST_WAIT_NS < until_ns)
        escort->is_pinned = sw_processor_join_if_ours(&thread->task, &escort->before);
    escort->due_ns = until_ns;
}

/* A scheduler that lets the thread finish its turn first would have us find it asleep too often. */
void sw_escort_wake(struct sw_escort *escort, const struct sw_session *session)
{
    if (escort->is_pinned && session->now_ns > escort->due_ns + LATE_NS)
        escort->lateness += FOR_BEING_LATE;
    else if (escort->is_pinned && escort->lateness)
        escort->lateness--;
    unpin(escort);
    if (escort->lateness >= TOO_LATE) {
        escort->lateness = 0;
        escort->barred_until_ns = session->now_ns + BARRED_NS;
    }
    if (session->to.tick >= escort->last_tick || session->now_ns < escort->barred_until_ns)
        escort->tid = 0;
}

void sw_escort_end(struct sw_escort *escort, struct sw_session *session)
{
    unpin(escort);
    unsigned percent = 100 * escort->skids / SW_MAX(escort->stops, 1);
    if (!session->options.agent && escort->skids >= NOTABLE_SKIDS && percent > NOTABLE_PERCENT)
        sw_session_warn_too(
            session,
            "up to %u%% of the samples went to a brief system call but belong to the code after "
            "it, because a stop takes time to arrive; lower --rate, or use --engine signal or bpf",
            percent);
}
