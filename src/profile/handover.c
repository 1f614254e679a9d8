#include "profile/handover.h"

#include "profile/function_name.h"

enum {
    DEEPEST = 16, /* frames from the innermost to the Python one, inlined ones too */
};

static bool is_named(const struct sw_profile *profile, const struct sw_frame *frame,
                     const char *function)
{
    return sw_name_is_part_of(sw_strings_get(&profile->strings, frame->name), function);
}

/* Any other frame between the evaluator and drop_gil is C that is about to work without it. */
static bool may_yield(const struct sw_profile *profile, const struct sw_frame *frame)
{
    static const char *const steps[] = {"drop_gil",          "_PyEval_ReleaseLock",
                                        "detach_thread",     "_PyThreadState_Detach",
                                        "_Py_HandlePending", "eval_frame_handle_pending"};
    for (size_t i = 0; i < SW_COUNT(steps); i++)
        if (is_named(profile, frame, steps[i]))
            return true;
    return frame->flags & SW_FRAME_INTERNAL;
}

bool sw_stack_hands_over(const struct sw_profile *profile, uint32_t stack)
{
    while (stack &&
           profile->frames.items[profile->stacks.items[stack - 1].frame].flags & SW_FRAME_KERNEL)
        stack = profile->stacks.items[stack - 1].caller;
    bool drops = false;
    for (int depth = 0; stack && depth < DEEPEST; depth++) {
        const struct sw_stack *link = &profile->stacks.items[stack - 1];
        const struct sw_frame *frame = &profile->frames.items[link->frame];
        if (frame->kind != SW_FRAME_NATIVE)
            return drops && frame->kind == SW_FRAME_PYTHON;
        if (drops && !may_yield(profile, frame))
            return false;
        /* Where there is no GIL, these two return without calling anything. */
        if (depth && is_named(profile, frame, "take_gil"))
            return true;
        drops |= depth && is_named(profile, frame, "drop_gil");
        stack = link->caller;
    }
    return false;
}
