/* How every public function ends. */
#pragma once

#include "base/error.h"
#include "stackweave.h"

/* Fills in `outcome`, which may be NULL, and returns what the function is to return. After a
 * success, `report` has an empty message or a warning. */
int sw_outcome(bool succeeded, const struct sw_error *report, struct stackweave_error *outcome);
