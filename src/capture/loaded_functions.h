/* The functions of every object that a process has loaded, at their addresses in it. */
#pragma once

#include "binary/functions.h"

#include <sys/types.h>

/* Never stops the process. An object that cannot be read gets a remark. */
bool sw_functions_of_process(struct sw_functions *functions, pid_t pid, struct sw_error *error);
