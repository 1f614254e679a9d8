#include "capture/agent/budget.h"

#include "base/alloc.h"
#include "base/clock.h"

#define LEAST_RESERVE_NS ((double)SW_SECOND)
#define SAVED_FOR_NS (10.0 * SW_SECOND)
#define SHORTEST_TRIAL_NS (250 * SW_MILLISECOND)
#define HEADROOM 0.8   /* what is left over fills the reserve again */
#define LEAST_RISE 1.2 /* since a change of rate starts the engine again */

enum {
    FEWEST_TRIAL_TICKS = 8
};

struct sw_budget sw_budget_start(double share, uint32_t rate_hz, struct sw_meter meter)
{
    double reserve_ns = SW_MAX(LEAST_RESERVE_NS, share * SAVED_FOR_NS);
    return (struct sw_budget){share, reserve_ns, reserve_ns, rate_hz, rate_hz,
                              meter, meter,      meter,      0};
}

/* As if all costs were those of ticks, which errs on the side of the present rate. */
static double affordable_hz(const struct sw_budget *budget, struct sw_meter since)
{
    return budget->share * SW_SECOND * (double)(budget->last.ticks - since.ticks) /
           (double)(budget->last.used_ns - since.used_ns + 1);
}

static bool is_low(const struct sw_budget *budget)
{
    return budget->balance_ns < budget->reserve_ns / 2;
}

void sw_budget_charge(struct sw_budget *budget, struct sw_meter meter)
{
    budget->balance_ns += budget->share * (double)(meter.now_ns - budget->last.now_ns) -
                          (double)(meter.used_ns - budget->last.used_ns);
    budget->balance_ns = SW_MIN(budget->balance_ns, budget->reserve_ns);
    budget->last = meter;
    if (meter.now_ns - budget->trial.now_ns < SHORTEST_TRIAL_NS ||
        meter.ticks - budget->trial.ticks < FEWEST_TRIAL_TICKS)
        return;
    /* A single burst says nothing of what ticks cost, so it takes two trials. */
    double trial_hz = affordable_hz(budget, budget->trial);
    double better_hz = SW_MAX(trial_hz, budget->last_trial_hz);
    bool is_too_fast = budget->last_trial_hz > 0 && better_hz < budget->rate_hz && is_low(budget);
    budget->trial = meter;
    budget->last_trial_hz = is_too_fast ? 0 : trial_hz;
    if (is_too_fast)
        budget->rate_hz = (uint32_t)SW_MAX(better_hz * HEADROOM, 1);
}

void sw_budget_review(struct sw_budget *budget)
{
    double worthwhile_hz = SW_MIN(budget->rate_hz * LEAST_RISE + 1, budget->asked_hz);
    /* Costs that do not follow the rate weigh most at a low one, so a full reserve is a reason to
     * try more whatever a tick seems to cost. */
    double rate_hz = affordable_hz(budget, budget->review) * HEADROOM;
    if (budget->balance_ns > budget->reserve_ns * HEADROOM)
        rate_hz = SW_MAX(rate_hz, worthwhile_hz);
    if (!is_low(budget) && rate_hz >= worthwhile_hz)
        budget->rate_hz = (uint32_t)SW_MIN(rate_hz, budget->asked_hz);
    budget->review = budget->last;
}
