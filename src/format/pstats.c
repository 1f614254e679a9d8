#include "format/format.h"

const struct sw_format sw_pstats_format = {.name = "pstats", .extensions = {"pstats"}};
