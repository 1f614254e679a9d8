#include "findings/diagnoses.h"

void sw_find_blocked_loops(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_findings *findings)
{
    (void)profile, (void)filter, (void)findings;
}
