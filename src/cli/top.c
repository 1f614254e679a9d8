#include "cli/commands.h"

const struct sw_command sw_top_command = {.name = "top", .purpose = ""};
