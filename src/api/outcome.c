#include "api/outcome.h"

#include <errno.h>
#include <stdio.h>

int sw_outcome(bool succeeded, const struct sw_error *report, struct stackweave_error *outcome)
{
    int failure = report->code > 0 ? report->code : EIO;
    int code = succeeded ? 0 : failure;
    if (outcome) {
        outcome->code = code;
        snprintf(outcome->message, sizeof outcome->message, "%s", report->message);
    }
    return code;
}
