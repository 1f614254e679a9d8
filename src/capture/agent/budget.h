/* Keeps our processor time within a share of one core, by choosing the rate of sampling.
 *
 * Time that is not used is saved up to a reserve, which pays for bursts such as reading a large
 * library's symbols. With half of that gone the rate falls, and with all of it sampling rests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each since any fixed moment. */
struct sw_meter {
    uint64_t now_ns, used_ns, ticks;
};

struct sw_budget {
    double share;
    double reserve_ns, balance_ns;
    uint32_t asked_hz, rate_hz;
    struct sw_meter last, trial, review; /* when it was last read, a trial began, and reviewed */
    double last_trial_hz;                /* the rate that the trial before could afford, or 0 */
};

struct sw_budget sw_budget_start(double share, uint32_t rate_hz, struct sw_meter meter);

/* Charges what has been used since the last call, which may lower `rate_hz`. */
void sw_budget_charge(struct sw_budget *budget, struct sw_meter meter);

/* Raises `rate_hz` again as far as the time since the last review allows. */
void sw_budget_review(struct sw_budget *budget);

static inline bool sw_budget_is_spent(const struct sw_budget *budget)
{
    return budget->balance_ns < 0;
}
