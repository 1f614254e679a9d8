#include "capture/engines/signal_weights.h"

#include "base/alloc.h"
#include "base/clock.h"

/* Whether a timer's signal falls in a system call is chance, so while such signals come the account
 * is allowed to swing this far either way before it is settled. */
#define SWING_NS (40 * SW_MILLISECOND)
#define CALM_AFTER_NS (100 * SW_MILLISECOND)
#define GAP_NS (100 * SW_MILLISECOND)
#define GAP_PERIODS 100
#define LONGEST_SHARE_NS (3600 * SW_SECOND)

static int64_t share_of_timer(const struct sw_signal_weights *weights, const struct sw_cell *cell)
{
    int64_t due_ns =
        (int64_t)SW_MIN(cell->timer_periods * weights->timer_period_ns, LONGEST_SHARE_NS);
    if (!weights->cpu_ns)
        return due_ns;
    if (!weights->clock_period_ns)
        return weights->owed_ns;
    int64_t swing_ns = (int64_t)SW_MAX(SWING_NS, 2 * weights->timer_period_ns);
    return SW_MIN(due_ns, weights->owed_ns + swing_ns);
}

static int64_t share_of_clock(const struct sw_signal_weights *weights, const struct sw_cell *cell)
{
    int64_t period_ns = (int64_t)weights->clock_period_ns;
    uint64_t calm_ns = SW_MAX(CALM_AFTER_NS, 10 * weights->timer_period_ns);
    bool is_calm = !weights->system_call_ns || cell->cpu_ns - weights->system_call_ns > calm_ns;
    int64_t spare_ns = weights->owed_ns - period_ns;
    if (!is_calm)
        spare_ns -= (int64_t)SW_MAX(SWING_NS, 2 * weights->timer_period_ns);
    return period_ns + (spare_ns > period_ns / 2 ? spare_ns : 0);
}

/* After a long run of lost samples, the thread may be anywhere, so their time is owed to none. */
static bool follows_gap(const struct sw_signal_weights *weights, const struct sw_cell *cell)
{
    uint64_t explained_ns = cell->timer_periods * weights->timer_period_ns;
    return cell->cpu_ns >
           weights->cpu_ns + explained_ns + GAP_NS + GAP_PERIODS * weights->asked_period_ns;
}

struct sw_share sw_signal_weights_share(struct sw_signal_weights *weights,
                                        const struct sw_cell *cell)
{
    if (follows_gap(weights, cell))
        weights->cpu_ns = 0;
    if (weights->cpu_ns && cell->cpu_ns > weights->cpu_ns)
        weights->owed_ns += (int64_t)SW_MIN(cell->cpu_ns - weights->cpu_ns, LONGEST_SHARE_NS);
    bool is_timer = cell->cause == SW_CAUSE_TIMER;
    int64_t share_ns = is_timer ? share_of_timer(weights, cell) : share_of_clock(weights, cell);
    share_ns = SW_MAX(share_ns, 0);
    if (weights->cpu_ns)
        weights->owed_ns -= share_ns;
    weights->cpu_ns = cell->cpu_ns;
    if (is_timer)
        weights->system_call_ns = cell->cpu_ns;
    return sw_share_round(share_ns, weights->asked_period_ns, &weights->uncounted_ns);
}
