#include "view/report.h"

#include "base/text.h"
#include "profile/tree.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEEPEST_INDENT = 40 /* levels; deeper rows give their depth as a number */
};

void sw_report_left_out(const struct sw_report *report, size_t count, struct sw_output *output)
{
    if (!count)
        return;
    SW_AUTO_FREE char *text =
        sw_format_text("%s more under %g%% each are folded away; --min-percent 0 shows all\n",
                       sw_text_number(count).text, report->least_percent);
    sw_style_write(report->style, SW_DIM, text, output);
}

static struct sw_tree tree_of(const struct sw_report *report, enum sw_order order)
{
    struct sw_filter by_function = report->filter;
    by_function.lines = SW_LINES_FIRST;
    return sw_tree_build(report->profile, &by_function, order);
}

static int compare_totals(const void *left, const void *right)
{
    const struct sw_total *a = left, *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    return strcmp(a->label->text, b->label->text);
}

static struct sw_total *totals_of(const struct sw_report *report, const struct sw_tree *tree,
                                  size_t *count)
{
    struct sw_total *totals = sw_tree_totals(tree, count);
    if (report->by_total)
        qsort(totals, *count, sizeof *totals, compare_totals);
    return totals;
}

static void write_label(const struct sw_label *label, struct sw_style style,
                        struct sw_output *output)
{
    if (label->origin == SW_ORIGIN_OWN)
        sw_style_write(style, SW_BOLD, label->text, output);
    else
        sw_output_text(output, label->text);
    sw_output_text(output, "\n");
}

/* A column that only a profile with a JIT has: how much of the row's total ran compiled. */
static void write_compiled(const struct sw_tree *tree, const struct sw_label *label,
                           uint64_t compiled, uint64_t total, struct sw_output *output)
{
    if (tree->has_compiled && label->origin <= SW_ORIGIN_LIBRARY)
        sw_output_format(output, " %8.0f%%", sw_percent(compiled, total));
    else if (tree->has_compiled)
        sw_output_format(output, "%10s", "");
}

void sw_report_flat(const struct sw_report *report, struct sw_output *output)
{
    struct sw_tree tree = tree_of(report, SW_ORDER_BY_TEXT);
    uint64_t samples = tree.nodes.items[0].total;
    if (samples)
        sw_style_write_heading(report->style,
                               tree.has_compiled ? "   self   total    samples  compiled  function"
                                                 : "   self   total    samples  function",
                               output);
    size_t count, left_out = 0;
    SW_AUTO_FREE struct sw_total *totals = totals_of(report, &tree, &count);
    for (const struct sw_total *row = totals; row < totals + count; row++) {
        if (sw_percent(row->total, samples) < report->least_percent) {
            left_out++;
            continue;
        }
        sw_output_format(output, "%6.1f%% %6.1f%% %10s", sw_percent(row->self, samples),
                         sw_percent(row->total, samples), sw_text_number(row->self).text);
        write_compiled(&tree, row->label, row->compiled, row->total, output);
        sw_output_text(output, "  ");
        write_label(row->label, report->style, output);
    }
    sw_report_left_out(report, left_out, output);
    sw_tree_free(&tree);
}

void sw_report_tree(const struct sw_report *report, struct sw_output *output)
{
    struct sw_tree tree = tree_of(report, SW_ORDER_HOTTEST_FIRST);
    uint64_t samples = tree.nodes.items[0].total;
    if (samples)
        sw_style_write_heading(report->style,
                               tree.has_compiled ? "  total    self  compiled  function"
                                                 : "  total    self  function",
                               output);
    size_t left_out = 0;
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct sw_node *node = &tree.nodes.items[i];
        if (report->deepest && node->depth > report->deepest)
            continue;
        if (sw_percent(node->total, samples) < report->least_percent) {
            left_out++;
            continue;
        }
        sw_output_format(output, "%6.1f%% %6.1f%%", sw_percent(node->total, samples),
                         sw_percent(node->self, samples));
        write_compiled(&tree, sw_tree_label(&tree, i), node->compiled, node->total, output);
        sw_output_format(output, "%*s",
                         2 + report->indent * ((int)SW_MIN(node->depth, DEEPEST_INDENT) - 1), "");
        if (node->depth > DEEPEST_INDENT)
            sw_output_format(output, "[%u] ", node->depth);
        write_label(sw_tree_label(&tree, i), report->style, output);
    }
    sw_report_left_out(report, left_out, output);
    sw_tree_free(&tree);
}

/* Leaves the object open. */
static void write_json_function(const struct sw_tree *tree, struct sw_total row,
                                struct sw_output *output)
{
    const struct sw_label *label = row.label;
    sw_output_text(output, "\n{\"name\": ");
    sw_output_json(output, label->name);
    sw_output_text(output, ", \"file\": ");
    sw_output_json(output, label->file);
    sw_output_format(output,
                     ", \"line\": %d, \"kind\": \"%s\", \"self\": %" PRIu64 ", \"total\": %" PRIu64,
                     label->line, sw_origin_name(label->origin), row.self, row.total);
    if (tree->has_compiled)
        sw_output_format(output, ", \"compiled\": %" PRIu64, row.compiled);
}

void sw_report_flat_json(const struct sw_report *report, struct sw_output *output)
{
    struct sw_tree tree = tree_of(report, SW_ORDER_BY_TEXT);
    size_t count;
    SW_AUTO_FREE struct sw_total *totals = totals_of(report, &tree, &count);
    sw_output_format(output, "\"samples\": %" PRIu64 ", \"functions\": [",
                     tree.nodes.items[0].total);
    for (size_t i = 0; i < count; i++) {
        write_json_function(&tree, totals[i], output);
        sw_output_text(output, i + 1 < count ? "}," : "}");
    }
    sw_output_text(output, "\n]");
    sw_tree_free(&tree);
}

/* A list and not nested objects, which JSON parsers refuse at the depth of a real recursion. */
void sw_report_tree_json(const struct sw_report *report, struct sw_output *output)
{
    struct sw_tree tree = tree_of(report, SW_ORDER_HOTTEST_FIRST);
    sw_output_format(output, "\"samples\": %" PRIu64 ", \"nodes\": [", tree.nodes.items[0].total);
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct sw_node *node = &tree.nodes.items[i];
        write_json_function(
            &tree,
            (struct sw_total){sw_tree_label(&tree, i), node->self, node->total, node->compiled},
            output);
        sw_output_format(output, ", \"depth\": %u, \"parent\": ", node->depth - 1);
        if (node->parent)
            sw_output_format(output, "%u", node->parent - 1);
        else
            sw_output_text(output, "null");
        sw_output_text(output, i + 1 < tree.nodes.count ? "}," : "}");
    }
    sw_output_text(output, "\n]");
    sw_tree_free(&tree);
}
