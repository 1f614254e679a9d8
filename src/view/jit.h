/* A trace forest as text and as JSON: its costly lines, its traces' operations, and its trees. */
#pragma once

#include "findings/findings.h"
#include "jitlog/code.h"
#include "jitlog/cost.h"
#include "view/style.h"

#define SW_JIT_EVERY_OP UINT64_MAX

struct sw_jit_view {
    const struct sw_jit_forest *forest;
    const struct sw_jit_costs *costs;
    const struct sw_findings *findings;
    const bool *picked; /* a flag for each trace */
    bool is_narrowed;   /* the user has picked them */
    /* Of operations. With no stage named, text has one that suits the trace, and JSON has all. */
    bool shows_ops, shows_code, names_stage;
    enum sw_jit_stage_kind stage;
    uint64_t only_op;               /* an index, or SW_JIT_EVERY_OP */
    const struct sw_jit_op *marked; /* the one that an address led to */
    uint64_t position;              /* as of which guards and calls lead where they do */
    /* For text alone. */
    struct sw_style style;
    double least_percent; /* negative for as many rows as fit a page */
    bool full_filenames, hides_source;
};

void sw_jit_write_overview(const struct sw_jit_view *view, struct sw_output *output);

/* Every picked trace, under the traces that lead to it. */
void sw_jit_write_forest(const struct sw_jit_view *view, struct sw_output *output);

/* The tree of one trace's bridges, and the way to it from its root. */
void sw_jit_write_tree(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                       bool has_heading, struct sw_output *output);

/* The one that its text has. */
enum sw_jit_stage_kind sw_jit_shown_stage(const struct sw_jit_view *view,
                                          const struct sw_jit_trace *trace);

/* These fail only if machine code is asked for and cannot be had. */
bool sw_jit_write_trace(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                        struct sw_output *output, struct sw_error *error);
bool sw_jit_write_json(const struct sw_jit_view *view, struct sw_output *output,
                       struct sw_error *error);
