/* A thread's `stat`, whatever its name, against what the thread learns by system calls. */
#include "os/proc.h"
#include "os/processor.h"
#include "os/usage.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static uint64_t own_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)(usage.ru_minflt + usage.ru_majflt);
}

static void a_name_that_looks_like_fields_shifts_none(void **state)
{
    (void)state;
    prctl(PR_SET_NAME, "a) T 1 (b) 2 3");
    char text[1024];
    assert_true(sw_proc_read_thread(getpid(), gettid(), "stat", text, sizeof text) > 0);
    assert_int_equal(*sw_proc_find_field(text, SW_PROC_STATE), 'R');

    SW_AUTO_FD int fd = -1;
    uint64_t before = own_faults(), faults;
    assert_true(sw_usage_faults(&fd, getpid(), gettid(), &faults));
    assert_in_range(faults, before, own_faults());

    struct sw_task task = sw_task_of(getpid(), gettid());
    struct sw_processors allowed;
    assert_true(sw_processor_join(&task, &allowed));
    assert_int_equal(sw_proc_count(gettid(), SW_PROC_PROCESSOR), sched_getcpu());
    sw_processor_leave(&allowed);
}

static void a_text_that_ends_early_has_no_such_field(void **state)
{
    (void)state;
    assert_string_equal(sw_proc_find_field("", SW_PROC_STATE), "");
    assert_string_equal(sw_proc_find_field("1 (a) S 0", SW_PROC_MINOR_FAULTS), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_that_looks_like_fields_shifts_none),
        cmocka_unit_test(a_text_that_ends_early_has_no_such_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
