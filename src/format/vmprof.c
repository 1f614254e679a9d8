#include "format/format.h"

const struct sw_format sw_vmprof_format = {.name = "vmprof", .extensions = {"vmprof"}};
