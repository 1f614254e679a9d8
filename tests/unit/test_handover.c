#include "profile/handover.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* C functions under one Python frame, outermost first. A minus marks a hidden one. */
static bool hands_over(const char *names)
{
    struct sw_profile profile = {0};
    struct sw_frame frame = {.name = sw_strings_add(&profile.strings, "work")};
    uint32_t stack = sw_profile_stack(&profile, 0, sw_profile_frame(&profile, &frame));
    SW_AUTO_FREE char *copy = sw_copy_text(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
        frame = (struct sw_frame){.name = sw_strings_add(&profile.strings, name + (*name == '-')),
                                  .kind = SW_FRAME_NATIVE,
                                  .flags = *name == '-' ? SW_FRAME_INTERNAL : 0};
        stack = sw_profile_stack(&profile, stack, sw_profile_frame(&profile, &frame));
    }
    bool result = sw_stack_hands_over(&profile, stack);
    sw_profile_free(&profile);
    return result;
}

static void taking_and_yielding_the_gil_are_waits(void **state)
{
    (void)state;
    assert_true(hands_over("time_sleep PyEval_RestoreThread take_gil pthread_cond_timedwait"));
    assert_true(hands_over("take_gil.lto_priv.0 pthread_mutex_lock __lll_lock_wait"));
    assert_true(hands_over("-_PyEval_EvalFrameDefault drop_gil pthread_mutex_unlock"));
    assert_true(hands_over("_Py_HandlePending _PyThreadState_Detach drop_gil drop_gil_impl futex"));
}

static void releasing_it_to_work_is_not(void **state)
{
    (void)state;
    assert_false(hands_over("zlib_compress -PyEval_SaveThread drop_gil pthread_cond_signal"));
    assert_false(hands_over("zlib_compress deflate"));
    assert_false(hands_over("PyEval_RestoreThread take_gil"));
    assert_false(hands_over("take_gilt memcpy"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(taking_and_yielding_the_gil_are_waits),
        cmocka_unit_test(releasing_it_to_work_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
