#include "findings/diagnoses.h"

void sw_find_deadlocks(const struct sw_dump *dump, struct sw_findings *findings)
{
    (void)dump, (void)findings;
}
