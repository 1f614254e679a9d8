/* Prepares what a command needs to be recorded by the signal engine. */
#pragma once

#include "capture/recorder.h"

/* Makes the board, and puts it in the options. It lasts as long as we do. The environment, which
 * the command will inherit, then names the board and the library. */
bool sw_preload_prepare(struct sw_recorder_options *options, struct sw_error *error);

/* Likewise, so that each PyPy sends its JIT log to `options->jit_pool`. */
bool sw_preload_jitlog(struct sw_recorder_options *options, struct sw_error *error);
