#include "format/format.h"

const struct sw_format sw_gperftools_format = {.name = "gperftools", .extensions = {"gperftools"}};
