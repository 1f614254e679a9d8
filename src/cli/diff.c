#include "cli/commands.h"

const struct sw_command sw_diff_command = {.name = "diff", .purpose = ""};
