#include "format/format.h"

const struct sw_format sw_gecko_format = {.name = "gecko", .extensions = {"gecko.json"}};
