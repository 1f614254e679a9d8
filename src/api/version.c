#include "stackweave.h"

const char *stackweave_version(void)
{
    return SW_VERSION;
}
