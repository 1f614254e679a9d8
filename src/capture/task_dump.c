#include "capture/task_dump.h"

bool sw_task_dump_fill(struct sw_still *still, struct sw_error *error)
{
    (void)still, (void)error;
    return true;
}
