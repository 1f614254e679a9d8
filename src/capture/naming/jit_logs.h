/* The scribe's part in `--jitlog`: gathers every PyPy's log into the profile. */
#pragma once

#include "capture/naming/jit_files.h"
#include "capture/naming/jit_pool.h"
#include "capture/naming/source_lines.h"
#include "capture/session.h"

/* Set the session of a zeroed one. Nothing is done unless its options ask for logs. */
struct sw_jit_logs {
    struct sw_session *session;
    struct sw_jit_pool pool;
    struct sw_jit_files files;
};

void sw_jit_logs_gather(struct sw_jit_logs *logs, struct sw_profile *profile);

/* Takes what is left, and adds the text of the compiled lines, which no sample has named. Unless
 * the session has a warning already, it says why a log is missing or cut. */
void sw_jit_logs_close(struct sw_jit_logs *logs, struct sw_profile *profile,
                       struct sw_source_lines *lines);
