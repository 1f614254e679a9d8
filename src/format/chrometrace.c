#include "format/format.h"

const struct sw_format sw_chrometrace_format = {.name = "chrometrace",
                                                .extensions = {"trace.json"}};
