#include "cli/commands.h"

const struct sw_command sw_dump_command = {.name = "dump", .purpose = ""};
