/* What the diagnoses of PyPy's JIT have in common. Each log is examined alone and names suspects;
 * those of one line add up, so that a fault which every worker has is one finding. */
#pragma once

#include "findings/jit_functions.h"
#include "findings/measures.h"
#include "jitlog/forest.h"

enum sw_jit_fault {
    SW_JIT_FAULT_CHAIN,
    SW_JIT_FAULT_FORCED_FRAME,
    SW_JIT_FAULT_ALLOCATION,
    SW_JIT_FAULT_COUNT,
};

/* Its texts are the case's. */
struct sw_jit_line {
    const char *file, *scope;
    const char *source; /* or NULL */
    uint32_t number;
};

struct sw_jit_remark {
    const char *text;
    struct sw_jit_line line; /* without a file if it points nowhere */
};

/* Shares are of the running samples, or else of the operations that ran. */
struct sw_jit_suspect {
    enum sw_jit_fault fault;
    struct sw_jit_line line;
    double share;
    double largest_share;            /* of one accusation, whose remarks are the ones kept */
    bool is_certain;                 /* whatever its share */
    struct sw_jit_remark remarks[3]; /* up to the first without a text */
};

/* The traces that start at one line, in all logs. */
struct sw_jit_origin {
    struct sw_jit_line line;
    uint64_t compiled, aborted;
    uint64_t operations; /* as recorded */
    uint64_t ns;         /* in the optimiser and the assembler, if the recording timed them */
};

struct sw_jit_case {
    const struct sw_profile *profile;   /* NULL for a log alone */
    const struct sw_jit_forest *forest; /* the one at hand */
    enum sw_mode mode;
    struct sw_amount all; /* the running samples */
    struct sw_jit_functions functions;
    uint64_t operations; /* that ran, if there are no samples */
    bool is_estimate;    /* no sample tells its operation */
    SW_VECTOR(struct sw_jit_suspect) suspects;
    SW_VECTOR(struct sw_jit_origin) origins;
    struct sw_map suspect_index, origin_index;
    struct sw_strings texts;
};

/* By operation of `asm`, for the caller to free. The prologue counts as the first. */
double *sw_jit_case_shares(const struct sw_jit_case *jit, const struct sw_jit_trace *trace);

/* By trace, for the caller to free: the index of the loop or entry that it hangs from. */
uint32_t *sw_jit_case_roots(const struct sw_jit_case *jit);

struct sw_jit_line sw_jit_case_line(struct sw_jit_case *jit, uint32_t place);
struct sw_jit_line sw_jit_case_line_of_frame(struct sw_jit_case *jit, const struct sw_frame *frame);

/* Adds the traces of the forest at hand to `origins`. `log` may be NULL. */
void sw_jit_case_count_traces(struct sw_jit_case *jit, const struct sw_jit_log *log);

const char *sw_jit_case_text(struct sw_jit_case *jit, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void sw_jit_case_accuse(struct sw_jit_case *jit, struct sw_jit_suspect suspect);

/* "job.py:18 query". The caller frees it. */
char *sw_jit_line_name(struct sw_jit_line line);

/* Each adds to the newest finding's evidence. The second gives the line's text, or its name. */
void sw_jit_support(struct sw_findings *findings, struct sw_jit_line line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void sw_jit_support_source(struct sw_findings *findings, struct sw_jit_line line);

void sw_jit_case_free(struct sw_jit_case *jit);

/* Each looks at the forest at hand. */
void sw_jit_examine_chains(struct sw_jit_case *jit);
void sw_jit_examine_allocations(struct sw_jit_case *jit);

/* These come once every log has been examined. */
void sw_jit_find_uncompiled(struct sw_jit_case *jit, struct sw_findings *findings);
void sw_jit_find_compiling(struct sw_jit_case *jit, struct sw_findings *findings);
