/* A JIT log as the data of a page, which web/jit/types.js describes: a summary of all its traces,
 * and the operations and machine code of each apart, to be read when it is opened. */
#pragma once

#include "base/error.h"
#include "base/output.h"
#include "jitlog/cost.h"
#include "profile/profile.h"

struct sw_page_log {
    const struct sw_profile *profile;
    size_t index;       /* among its logs */
    const bool *picked; /* a flag for each trace, or NULL for all */
    size_t most_ops;    /* the dearest traces are listed until they have so many */
};

/* For sorting indexes. */
struct sw_page_rank {
    uint64_t key;
    size_t index;
};

/* Fails, having written nothing, if it is no log. */
bool sw_page_write_log(struct sw_page_log log, struct sw_output *output);

/* What its summary and its listings share. */
struct sw_page_forest {
    struct sw_page_log log;
    struct sw_jit_forest forest;
    struct sw_jit_costs costs;
    struct sw_error warning, why_no_code;
    bool *is_listed;           /* by trace */
    uint32_t *lines_of_places; /* indexes in `costs.lines`, which has every line */
    struct sw_map lines;       /* the same + 1, by file and line */
};

/* Writes `before`, and then a string of the forest as JSON. */
void sw_page_forest_text(const struct sw_page_forest *page, const char *before, uint32_t string,
                         struct sw_output *output);

void sw_page_write_trace(const struct sw_page_forest *page, const struct sw_jit_trace *trace,
                         struct sw_output *output);
