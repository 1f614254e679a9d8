#include "jitlog/cost.h"

#include "base/saturating.h"

#include <string.h>

struct share {
    const struct sw_jit_trace *trace; /* the last that added to the line */
    uint64_t cost, most;              /* of that one; of any */
};

struct tally {
    const struct sw_jit_forest *forest;
    struct sw_jit_costs costs;
    struct sw_map by_line;          /* to its row + 1 */
    uint32_t *by_place;             /* likewise */
    SW_VECTOR(struct share) shares; /* one for each row */
};

/* The log now and then gives an inlined function its caller's name, so a line is one row whatever
 * its scope. That fault only ever makes a name longer. */
static uint32_t find_line(struct tally *tally, uint32_t file, uint32_t scope, uint32_t line)
{
    uint64_t key = (uint64_t)file << 32 | (file ? line : scope);
    uint32_t found = sw_map_get(&tally->by_line, key);
    if (!found) {
        SW_VECTOR_PUSH(&tally->costs.lines, (struct sw_jit_line_cost){file, scope, .line = line});
        SW_VECTOR_PUSH(&tally->shares, (struct share){0});
        sw_map_put(&tally->by_line, key, found = tally->costs.lines.count);
    }
    uint32_t *known = &tally->costs.lines.items[found - 1].scope;
    const char *name = sw_jit_text(tally->forest, scope);
    if (*name && strncmp(name, sw_jit_text(tally->forest, *known), strlen(name)) == 0)
        *known = scope;
    return found;
}

static struct sw_jit_line_cost *charge(struct tally *tally, const struct sw_jit_trace *trace,
                                       uint32_t place, uint64_t cost)
{
    struct sw_jit_place at = sw_jit_place(tally->forest, place);
    if (place && !tally->by_place[place])
        tally->by_place[place] = find_line(tally, at.file, at.scope, at.line);
    uint32_t found = place ? tally->by_place[place] : find_line(tally, 0, trace->driver, 0);
    struct sw_jit_line_cost *line = &tally->costs.lines.items[found - 1];
    struct share *share = &tally->shares.items[found - 1];
    share->cost = sw_add_saturating(share->trace == trace ? share->cost : 0, cost);
    share->trace = trace;
    if (!line->trace || share->cost > share->most) {
        share->most = share->cost;
        line->trace = trace;
    }
    line->cost = sw_add_saturating(line->cost, cost);
    return line;
}

uint32_t sw_jit_prologue_place(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace)
{
    const struct sw_jit_trace *parent = sw_jit_linked(forest, trace->parent);
    uint32_t place = parent ? parent->stages[SW_JIT_ASM].ops.items[trace->parent_op].place : 0;
    return place ? place : trace->place;
}

static uint64_t tally_trace(struct tally *tally, const struct sw_jit_trace *trace, bool is_picked)
{
    const struct sw_jit_forest *forest = tally->forest;
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    enum sw_jit_measure measure = tally->costs.measure;
    SW_AUTO_FREE uint64_t *runs = measure == SW_JIT_BY_RUNS ? sw_jit_runs(forest, trace) : NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < stage->ops.count; i++) {
        const struct sw_jit_op *op = &stage->ops.items[i];
        uint64_t cost = sw_jit_is_work(forest, op), work = cost;
        if (runs)
            cost *= runs[i];
        if (measure == SW_JIT_BY_SAMPLES)
            cost = trace->op_samples ? trace->op_samples[i] : 0;
        total = sw_add_saturating(total, cost);
        if (!is_picked || (!work && !cost))
            continue;
        struct sw_jit_line_cost *line = charge(tally, trace, op->place, cost);
        line->ops += work;
        line->guards += sw_jit_is_guard(forest, op);
    }
    if (is_picked && trace->parent) {
        const struct sw_jit_stage *above =
            &sw_jit_linked(forest, trace->parent)->stages[SW_JIT_ASM];
        charge(tally, trace, above->ops.items[trace->parent_op].place, 0)->bridges++;
    }
    if (measure != SW_JIT_BY_SAMPLES)
        return total;
    if (is_picked && trace->samples > total) /* those in its prologue */
        charge(tally, trace, sw_jit_prologue_place(forest, trace), trace->samples - total);
    return trace->samples;
}

static int compare_lines(const void *left, const void *right)
{
    const struct sw_jit_line_cost *a = left, *b = right;
    const uint64_t pairs[][2] = {
        {b->cost, a->cost}, {a->file, b->file}, {a->line, b->line}, {a->scope, b->scope}};
    for (size_t i = 0; i < SW_COUNT(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

struct sw_jit_costs sw_jit_costs(const struct sw_jit_forest *forest, const bool *picked)
{
    struct tally tally = {forest, .by_place = sw_alloc(forest->places.count + 1, sizeof(uint32_t))};
    struct sw_jit_costs *costs = &tally.costs;
    costs->measure = forest->counters.records ? SW_JIT_BY_RUNS : SW_JIT_BY_SIZE;
    if (forest->samples)
        costs->measure = SW_JIT_BY_SAMPLES;
    SW_VECTOR_RESERVE(&costs->lines, 1);
    SW_VECTOR_RESERVE(&tally.shares, 1);
    costs->traces = sw_alloc(forest->traces.count + 1, sizeof *costs->traces);
    for (size_t i = 0; i < forest->traces.count; i++) {
        costs->traces[i] = tally_trace(&tally, &forest->traces.items[i], !picked || picked[i]);
        costs->total = sw_add_saturating(costs->total, costs->traces[i]);
    }
    qsort(costs->lines.items, costs->lines.count, sizeof *costs->lines.items, compare_lines);
    sw_map_free(&tally.by_line);
    SW_VECTOR_FREE(&tally.shares);
    free(tally.by_place);
    return *costs;
}

void sw_jit_costs_free(struct sw_jit_costs *costs)
{
    SW_VECTOR_FREE(&costs->lines);
    free(costs->traces);
    costs->traces = NULL;
}
