#include "capture/engines/sleeper.h"

#include "capture/engines/stop_safety.h"
#include "os/system_calls.h"

#include <string.h>

enum {
    TRIES = 4
};

static bool same_sleep(const struct sw_sleep *a, const struct sw_sleep *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Its frames would be thrown away, unless stop_safety.h has to know the site of this call. */
static bool needs_no_copy(const struct sw_intake *intake, const struct sw_thread *thread,
                          const struct sw_sleep *sleep)
{
    const struct sw_recorder_options *options = &intake->session->options;
    return options->agent && options->mode == SW_MODE_CPU &&
           !sw_system_call_can_be_cut_short(thread->task.tid, &sleep->call);
}

/* Notes that it sleeps, and not where. */
static void pass_over(struct sw_intake *intake, struct sw_thread *thread, uint64_t turns,
                      const struct sw_sleep *sleep)
{
    sw_thread_refresh(thread);
    sw_thread_hide(thread);
    sw_stop_safety_note_call(intake, thread, &sleep->call);
    thread->turns = turns;
    thread->asleep = true;
}

enum sw_task_state sw_sleeper_sample(struct sw_intake *intake, struct sw_thread *thread)
{
    uint64_t turns = 0;
    if (thread->asleep) {
        turns = sw_task_turns(&thread->task);
        if (turns && turns == thread->turns && thread->generation == thread->process->generation) {
            thread->quiet_ticks++;
            return SW_TASK_ASLEEP;
        }
        thread->asleep = false;
        thread->turns = 0;
    }
    thread->quiet_ticks = 0;
    struct sw_sleep sleep;
    enum sw_task_state state = sw_task_look(&thread->task, &sleep);
    if (state != SW_TASK_ASLEEP)
        return state;
    if (!sw_process_prepare(thread->process)) {
        sw_thread_hide(thread);
        return state;
    }
    if (needs_no_copy(intake, thread, &sleep)) {
        pass_over(intake, thread, turns, &sleep);
        return state;
    }
    /* The copy is exact if the thread is in the same sleep after it, with no turn in between. */
    for (int tries = TRIES; state == SW_TASK_ASLEEP;) {
        struct sw_registers registers = sw_sleeper_registers(&sleep);
        turns = turns ? turns : sw_task_turns(&thread->task);
        bool whole = sw_intake_copy_still(intake, thread);
        if (sleep.sp)
            sw_intake_use_registers(intake, thread, &registers);
        intake->sample.c_frames_withheld = intake->native && !sleep.sp;
        struct sw_sleep before = sleep;
        state = sw_task_look(&thread->task, &sleep);
        uint64_t turns_before = turns;
        turns = sw_task_turns(&thread->task);
        if (state != SW_TASK_ASLEEP)
            break;
        if (whole && turns == turns_before && same_sleep(&before, &sleep)) {
            sw_stop_safety_note_call(intake, thread, &sleep.call);
            thread->asleep = sw_intake_deliver(intake, thread, &sleep.call);
            thread->turns = turns;
        }
        if (thread->asleep || !sw_intake_retry(intake, thread, --tries))
            break;
    }
    return state;
}
