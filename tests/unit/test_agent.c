#include "base/alloc.h"
#include "base/clock.h"
#include "capture/agent/budget.h"
#include "os/workload.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "1b4e28ba-2fa1-11d2-883f-0016d3cca427"

static void a_command_keeps_what_runs_and_no_argument(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/usr/bin/python3|/app/job.py|--token|secret", "python3 job.py"},
        {"python3.12|-u|-X|dev|-Wignore|job.py|secret", "python3.12 job.py"},
        {"python|-m|celery|secret", "python -m celery"},
        {"python|-Bmhttp.server|secret", "python -m http.server"},
        {"python|-c|secret()", "python -c"},
        {"python|-Bcsecret()", "python -c"},
        {"python|-m", "python -m"},
        {"python|-X", "python"},
        {"pypy3|--jit|off|job.py", "pypy3 job.py"},
        {"uwsgi|secret", "uwsgi"},
        {"gunicorn: worker [secret]", "gunicorn"},
        {"python job.py secret", "python"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        char arguments[64];
        size_t size = strlen(cases[i][0]) + 1;
        for (size_t at = 0; at < size; at++)
            arguments[at] = (char)(cases[i][0][at] == '|' ? '\0' : cases[i][0][at]);
        struct sw_workload workload = {0};
        sw_workload_parse_command(&workload, arguments, size);
        assert_string_equal(workload.command, cases[i][1]);
    }
}

static void control_groups_name_the_container_pod_and_service(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"0::/system.slice/docker-" ID ".scope\n", ID, "", ""},
        {"5:cpu:/docker/" ID "\n1:name=systemd:/\n", ID, "", ""},
        {"0::/kubepods/burstable/pod" POD "/" ID "\n", ID, POD, ""},
        {"0::/../../kubepods-besteffort-pod1b4e28ba_2fa1_11d2_883f_0016d3cca427.slice/"
         "cri-containerd-" ID ".scope\n",
         ID, POD, ""},
        {"0::/machine.slice/libpod-conmon-" ID ".scope\n", "", "", ""},
        {"0::/system.slice/podcast.service\n", "", "", "podcast.service"},
        {"0::/" ID "0\n", "", "", ""},
        {"", "", "", ""},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        struct sw_workload workload = {0};
        sw_workload_parse_groups(&workload, cases[i][0]);
        assert_string_equal(workload.container, cases[i][1]);
        assert_string_equal(workload.pod, cases[i][2]);
        assert_string_equal(workload.unit, cases[i][3]);
    }
}

/* Returns the share of a core that was used, where each tick costs so much. */
static double spend(struct sw_budget *budget, uint64_t seconds, uint64_t tick_ns)
{
    struct sw_meter start = budget->last, meter = start;
    while (meter.now_ns < start.now_ns + seconds * SW_SECOND) {
        uint64_t minute = meter.now_ns / (60 * SW_SECOND);
        meter.now_ns += SW_SECOND / budget->rate_hz;
        if (!sw_budget_is_spent(budget)) {
            meter.ticks++;
            meter.used_ns += tick_ns;
        }
        sw_budget_charge(budget, meter);
        if (meter.now_ns / (60 * SW_SECOND) > minute)
            sw_budget_review(budget);
    }
    return (double)(meter.used_ns - start.used_ns) / (double)(meter.now_ns - start.now_ns);
}

static void the_rate_follows_what_a_tick_costs(void **state)
{
    (void)state;
    struct sw_budget budget = sw_budget_start(0.01, 100, (struct sw_meter){0});
    spend(&budget, 600, 50 * SW_MICROSECOND);
    assert_int_equal(budget.rate_hz, 100);
    assert_true(spend(&budget, 3600, SW_MILLISECOND) < 0.0103); /* with the reserve */
    assert_in_range(budget.rate_hz, 7, 11);
    spend(&budget, 180, 50 * SW_MICROSECOND);
    assert_int_equal(budget.rate_hz, 100);
}

static void a_burst_leaves_the_rate_alone(void **state)
{
    (void)state;
    struct sw_budget budget = sw_budget_start(0.01, 19, (struct sw_meter){0});
    spend(&budget, 10, 100 * SW_MICROSECOND);
    struct sw_meter meter = budget.last;
    meter.used_ns += 900 * SW_MILLISECOND;
    sw_budget_charge(&budget, meter);
    spend(&budget, 10, 100 * SW_MICROSECOND);
    assert_int_equal(budget.rate_hz, 19);
}

static void ticks_too_dear_for_any_rate_are_left_out(void **state)
{
    (void)state;
    struct sw_budget budget = sw_budget_start(0.01, 19, (struct sw_meter){0});
    assert_true(spend(&budget, 3600, 100 * SW_MILLISECOND) < 0.0104);
    assert_int_equal(budget.rate_hz, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_keeps_what_runs_and_no_argument),
        cmocka_unit_test(control_groups_name_the_container_pod_and_service),
        cmocka_unit_test(the_rate_follows_what_a_tick_costs),
        cmocka_unit_test(a_burst_leaves_the_rate_alone),
        cmocka_unit_test(ticks_too_dear_for_any_rate_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
