#include "capture/waits.h"

void sw_waits_find(struct sw_still *still)
{
    (void)still;
}
