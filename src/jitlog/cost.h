/* What source lines and traces cost: their samples if the forest has any, or else the operations
 * that they ran, by the counters. A log with neither has only the number of operations compiled. */
#pragma once

#include "jitlog/forest.h"

enum sw_jit_measure {
    SW_JIT_BY_SAMPLES,
    SW_JIT_BY_RUNS,
    SW_JIT_BY_SIZE,
};

struct sw_jit_line_cost {
    uint32_t file, scope, line; /* code that is not Python has no file, and its driver as scope */
    uint64_t cost;
    uint64_t ops, guards, bridges;    /* compiled for it, in all traces */
    const struct sw_jit_trace *trace; /* where most of the cost is */
};

struct sw_jit_costs {
    enum sw_jit_measure measure;
    uint64_t total;                           /* of the whole forest, picked or not */
    SW_VECTOR(struct sw_jit_line_cost) lines; /* dearest first */
    uint64_t *traces;                         /* one for each of the forest's */
};

/* `picked` has a flag for each trace, or is NULL for all. Only those count towards `lines`. */
struct sw_jit_costs sw_jit_costs(const struct sw_jit_forest *forest, const bool *picked);
void sw_jit_costs_free(struct sw_jit_costs *costs);

/* What a trace's prologue is charged to, as a joined profile has it: for a bridge, its guard. */
uint32_t sw_jit_prologue_place(const struct sw_jit_forest *forest,
                               const struct sw_jit_trace *trace);
