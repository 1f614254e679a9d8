#include "format/format.h"

const struct sw_format sw_speedscope_format = {.name = "speedscope", .extensions = {"json"}};
