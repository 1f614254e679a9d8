/* The text that `jit` opens with: what the log holds, its dearest lines, and its dearest traces. */
#include "base/text.h"
#include "view/findings.h"
#include "view/jit_text.h"

#include <inttypes.h>

enum {
    PAGE_LINES = 15,
    PAGE_TRACES = 8,
    PAGE_ABORTS = 4,
    SOURCE_COLUMNS = 56,
};

#define PAGE_PERCENT 0.1

static const struct {
    const char *heading, *column;
} measures[] = {
    [SW_JIT_BY_SAMPLES] = {"Lines, by their samples in compiled code", "samples"},
    [SW_JIT_BY_RUNS] = {"Lines, by the operations that they ran (a call counts as one)", "ops run"},
    [SW_JIT_BY_SIZE] = {"Lines, by the operations compiled for them (the log has no counters)",
                        "ops"},
};

static bool is_shown(const struct sw_jit_view *view, uint64_t cost, size_t rank, size_t page)
{
    double percent = sw_percent(cost, view->costs->total);
    if (view->least_percent >= 0)
        return percent >= view->least_percent;
    return rank < page && (percent >= PAGE_PERCENT || view->is_narrowed || !rank);
}

static void write_left_out(const struct sw_jit_view *view, size_t count, struct sw_output *output)
{
    SW_AUTO_FREE char *text =
        sw_format_text("%s more; --min-percent 0 shows all\n", sw_text_number(count).text);
    if (count)
        sw_style_write(view->style, SW_DIM, text, output);
}

static void write_summary(const struct sw_jit_view *view, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    size_t roles[SW_JIT_BRIDGE + 1] = {0}, aborted = 0;
    SW_VECTOR_EACH (trace, &forest->traces)
        ++*(trace->aborted ? &aborted : &roles[trace->role]);
    sw_jit_write_count(forest->traces.count, "trace", "traces", output);
    sw_output_text(output, ": ");
    sw_jit_write_count(roles[SW_JIT_LOOP], "loop, ", "loops, ", output);
    sw_jit_write_count(roles[SW_JIT_ENTRY], "function entry, ", "function entries, ", output);
    sw_jit_write_count(roles[SW_JIT_BRIDGE], "bridge, ", "bridges, ", output);
    sw_output_format(output, "%s aborted\n", sw_text_number(aborted).text);
    if (!forest->has_samples)
        return;
    sw_output_format(output, "%s of ", sw_text_number(forest->samples).text);
    sw_jit_write_count(forest->profile_samples, "sample", "samples", output);
    sw_output_format(output, " (%.1f%%) in compiled code and what it calls\n",
                     sw_percent(forest->samples, forest->profile_samples));
}

static void write_lines(const struct sw_jit_view *view, struct sw_output *output)
{
    const struct sw_jit_costs *costs = view->costs;
    if (!costs->lines.count)
        return;
    sw_style_write_heading(view->style, measures[costs->measure].heading, output);
    SW_AUTO_FREE char *columns = sw_format_text("  share %15s guards bridges  trace  line\n",
                                                measures[costs->measure].column);
    sw_style_write(view->style, SW_DIM, columns, output);
    size_t rank = 0;
    for (; rank < costs->lines.count; rank++) {
        const struct sw_jit_line_cost *line = &costs->lines.items[rank];
        if (!is_shown(view, line->cost, rank, PAGE_LINES))
            break;
        sw_output_format(output, "%6.1f%% %15s %6s %7s %6" PRIu64 "  ",
                         sw_percent(line->cost, costs->total), sw_text_number(line->cost).text,
                         sw_text_number(line->guards).text, sw_text_number(line->bridges).text,
                         line->trace->id);
        struct sw_jit_place place = {line->file, line->scope, .line = line->line};
        sw_jit_write_place(view, place, output);
        SW_AUTO_FREE char *source = sw_jit_shown_source(view, place, SOURCE_COLUMNS);
        sw_output_text(output, source ? "  " : "");
        sw_style_write(view->style, SW_DIM, source ? source : "", output);
        sw_output_text(output, "\n");
    }
    write_left_out(view, costs->lines.count - rank, output);
}

/* A trace with its bridges, or the traces that were aborted at one line. */
struct group {
    uint64_t weight, others;
    const struct sw_jit_trace *trace;
};

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return (a->trace > b->trace) - (a->trace < b->trace);
}

static void write_roots(const struct sw_jit_view *view, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    if (!forest->traces.items)
        return;
    SW_AUTO_FREE struct group *groups = sw_alloc(forest->traces.count, sizeof *groups);
    for (size_t i = forest->traces.count; i--;) {
        const struct sw_jit_trace *trace = groups[i].trace = &forest->traces.items[i];
        groups[i].weight += view->costs->traces[i];
        if (trace->parent) {
            groups[trace->parent - 1].weight += groups[i].weight;
            groups[trace->parent - 1].others += groups[i].others + 1;
        }
    }
    size_t count = 0, rank = 0;
    for (size_t i = 0; i < forest->traces.count; i++)
        if (!forest->traces.items[i].parent && forest->traces.items[i].range_count)
            groups[count++] = groups[i];
    if (!count)
        return;
    qsort(groups, count, sizeof *groups, compare_groups);
    sw_style_write_heading(view->style, "Traces, each with its bridges", output);
    sw_jit_write_columns(view, output);
    for (; rank < count && is_shown(view, groups[rank].weight, rank, PAGE_TRACES); rank++) {
        sw_jit_write_row(view, groups[rank].trace, 0, groups[rank].weight, output);
        if (groups[rank].others) {
            sw_output_text(output, ", with ");
            sw_jit_write_count(groups[rank].others, "bridge", "bridges", output);
        }
        sw_output_text(output, "\n");
    }
    write_left_out(view, count - rank, output);
}

static void write_aborts(const struct sw_jit_view *view, struct sw_output *output)
{
    SW_VECTOR(struct group) groups = {0};
    struct sw_map by_line = {0};
    SW_VECTOR_RESERVE(&groups, 1);
    SW_VECTOR_EACH (trace, &view->forest->traces) {
        if (!trace->aborted)
            continue;
        struct sw_jit_place place = sw_jit_origin(view->forest, trace);
        uint64_t key = (uint64_t)place.file << 32 | (place.file ? place.line : place.scope);
        if (!sw_map_get(&by_line, key)) {
            SW_VECTOR_PUSH(&groups, (struct group){.trace = trace});
            sw_map_put(&by_line, key, groups.count);
        }
        groups.items[sw_map_get(&by_line, key) - 1].weight++;
    }
    sw_map_free(&by_line);
    if (!groups.count) {
        SW_VECTOR_FREE(&groups);
        return;
    }
    qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    sw_style_write_heading(view->style, "Traces that the optimiser gave up", output);
    sw_style_write(view->style, SW_DIM, "  times  first  line\n", output);
    size_t shown = view->least_percent == 0 ? groups.count : SW_MIN(groups.count, PAGE_ABORTS);
    for (const struct group *group = groups.items; group < groups.items + shown; group++) {
        sw_output_format(output, "%7s %6" PRIu64 "  ", sw_text_number(group->weight).text,
                         group->trace->id);
        sw_jit_write_place(view, sw_jit_origin(view->forest, group->trace), output);
        sw_output_text(output, "\n");
    }
    write_left_out(view, groups.count - shown, output);
    SW_VECTOR_FREE(&groups);
}

static void write_picked(const struct sw_jit_view *view, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    size_t count = 0;
    for (size_t i = 0; i < forest->traces.count; i++)
        count += view->picked[i];
    SW_AUTO_FREE char *heading = sw_format_text("%s %s", sw_text_number(count).text,
                                                count == 1 ? "trace matches" : "traces match");
    sw_style_write_heading(view->style, heading, output);
    if (count)
        sw_jit_write_columns(view, output);
    for (size_t i = 0; i < forest->traces.count; i++) {
        if (!view->picked[i])
            continue;
        sw_jit_write_row(view, &forest->traces.items[i], 0, view->costs->traces[i], output);
        sw_output_text(output, "\n");
    }
}

void sw_jit_write_overview(const struct sw_jit_view *view, struct sw_output *output)
{
    if (!view->forest->traces.count) {
        sw_output_text(output, "No traces: PyPy compiled nothing while this log was written.\n");
        return;
    }
    write_summary(view, output);
    if (view->findings->all.count && !view->is_narrowed) {
        sw_output_text(output, "\n");
        sw_findings_write(view->findings, view->style, output);
    }
    write_lines(view, output);
    if (view->is_narrowed) {
        write_picked(view, output);
    } else {
        write_roots(view, output);
        write_aborts(view, output);
    }
    sw_style_write(view->style, SW_DIM,
                   "\n--trace ID shows a trace under its source, and --tree all the bridges.\n",
                   output);
}
