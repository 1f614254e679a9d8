#include "format/format.h"

const struct sw_format sw_pprof_format = {.name = "pprof", .extensions = {"pb.gz"}};
