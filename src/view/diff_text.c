#include "view/diff.h"

#include "base/text.h"

#include <math.h>

#define LEAST_POINTS 0.05 /* of a row within noise */
/* A total that moved by less than this share is not worth a remark. */
#define STEADY_TOTAL 0.1

struct row {
    const struct sw_function_change *function;
    const struct sw_change *change;
};

static bool is_real(struct row row)
{
    return sw_change_is_real(row.change);
}

static bool is_own(struct row row)
{
    return row.function->label->origin == SW_ORIGIN_OWN;
}

/* A function without callees would have the same row twice. */
static bool has_one_row(const struct sw_function_change *function)
{
    return function->self.points == function->total.points &&
           function->self.verdict == function->total.verdict;
}

static bool is_real_and_own(struct row row)
{
    return is_real(row) && is_own(row);
}

static bool is_real_in_itself(struct row row)
{
    return is_real(row) && !(is_own(row) && has_one_row(row.function));
}

static bool is_real_in_library(struct row row)
{
    return is_real(row) && !is_own(row) && !has_one_row(row.function);
}

static bool is_displaced(struct row row)
{
    return row.change->verdict == SW_VERDICT_DISPLACED;
}

static bool is_noise(struct row row)
{
    return row.change->verdict == SW_VERDICT_NOISE && fabs(row.change->points) >= LEAST_POINTS &&
           sw_change_presence(&row.function->total) == SW_PRESENCE_BOTH;
}

static bool is_rare(struct row row)
{
    return row.change->verdict == SW_VERDICT_NOISE &&
           sw_change_presence(row.change) != SW_PRESENCE_BOTH;
}

static const struct section {
    const char *heading;
    bool (*has)(struct row);
    size_t most_rows;
    bool with_callees;
} sections[] = {
    {"Changed in your code, with callees:", is_real_and_own, 15, true},
    {"Changed, without callees:", is_real_in_itself, 15, false},
    {"Changed in libraries, with callees:", is_real_in_library, 8, true},
    {"Moved only in share, because the total did:", is_displaced, 5, true},
    {"Within noise, without callees:", is_noise, 3, false},
    {"In only one of the two, but within noise:", is_rare, 3, true},
};

int sw_diff_decimals(const struct sw_diff *diff)
{
    double longest = fmax(diff->wholes[SW_SIDE_OLD].seconds, diff->wholes[SW_SIDE_NEW].seconds);
    return longest < 10 ? 3 : 1 + (longest < 1000);
}

char *sw_diff_describe_side(const struct sw_diff *diff, enum sw_side side)
{
    struct sw_tally whole = diff->wholes[side];
    SW_AUTO_FREE char *seconds = sw_format_text(", %.*f s", sw_diff_decimals(diff), whole.seconds);
    return sw_format_text("%s sample%s%s", sw_text_number((uint64_t)whole.samples).text,
                          whole.samples == 1 ? "" : "s", whole.seconds ? seconds : "");
}

static double growth_of_total(const struct sw_diff *diff)
{
    if (!sw_diff_has_seconds(diff))
        return 0;
    return diff->wholes[SW_SIDE_NEW].seconds / diff->wholes[SW_SIDE_OLD].seconds - 1;
}

static void write_sides(const struct sw_diff_view *view, struct sw_output *output)
{
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        SW_AUTO_FREE char *counts = sw_diff_describe_side(view->diff, side);
        sw_output_format(output, "%s  %s: %s", side == SW_SIDE_OLD ? "old" : "new",
                         view->names[side], counts);
        if (side == SW_SIDE_NEW && sw_diff_has_seconds(view->diff))
            sw_output_format(output, " (%+.1f%%)", 100 * growth_of_total(view->diff));
        sw_output_text(output, "\n");
    }
}

static void write_row(const struct sw_diff_view *view, struct row row, struct sw_output *output)
{
    static const char *const marks[] = {[SW_PRESENCE_BOTH] = "",
                                        [SW_PRESENCE_APPEARED] = "  appeared",
                                        [SW_PRESENCE_VANISHED] = "  vanished"};
    const struct sw_change *change = row.change;
    sw_output_format(output, "%6.1f%% %6.1f%% %+7.1f %6.1f", change->percents[SW_SIDE_OLD],
                     change->percents[SW_SIDE_NEW], change->points, change->noise_points);
    double old = change->tallies[SW_SIDE_OLD].seconds, new = change->tallies[SW_SIDE_NEW].seconds;
    int decimals = sw_diff_decimals(view->diff);
    if (sw_diff_has_seconds(view->diff))
        sw_output_format(output, " %8.*f %7.*f %+8.*f", decimals, old, decimals, new, decimals,
                         new - old);
    sw_output_text(output, "  ");
    const struct sw_label *label = row.function->label;
    if (is_real_and_own(row))
        sw_style_write(view->style, SW_BOLD, label->text, output);
    else
        sw_output_text(output, label->text);
    sw_output_format(output, "%s\n", marks[sw_change_presence(&row.function->total)]);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (fabs(a->change->points) != fabs(b->change->points))
        return fabs(a->change->points) > fabs(b->change->points) ? -1 : 1;
    return a->function < b->function ? -1 : 1;
}

static void write_section(const struct sw_diff_view *view, const struct section *section,
                          struct sw_output *output)
{
    SW_AUTO_FREE struct row *rows = sw_alloc(view->diff->functions.count, sizeof *rows);
    size_t count = 0;
    SW_VECTOR_EACH (function, &view->diff->functions) {
        rows[count] =
            (struct row){function, section->with_callees ? &function->total : &function->self};
        count += section->has(rows[count]);
    }
    if (!count)
        return;
    qsort(rows, count, sizeof *rows, compare_rows);
    SW_AUTO_FREE char *columns =
        sw_format_text("\n    old     new  points  noise%s  function\n",
                       sw_diff_has_seconds(view->diff) ? "    old s   new s   change" : "");
    sw_output_text(output, "\n");
    sw_style_write(view->style, SW_BOLD, section->heading, output);
    sw_style_write(view->style, SW_DIM, columns, output);
    for (size_t i = 0; i < SW_MIN(count, section->most_rows); i++)
        write_row(view, rows[i], output);
    if (count > section->most_rows)
        sw_output_format(output, "%s more; --json has them all\n",
                         sw_text_number(count - section->most_rows).text);
}

static void write_verdict(const struct sw_diff *diff, struct sw_output *output)
{
    SW_VECTOR_EACH (function, &diff->functions)
        if (function->self.verdict != SW_VERDICT_NOISE ||
            function->total.verdict != SW_VERDICT_NOISE)
            return;
    sw_output_text(output, "\nNo function's share changed beyond sampling noise.\n");
    if (fabs(growth_of_total(diff)) > STEADY_TOTAL)
        sw_output_format(output, "The total did change: %s, or the recordings differ in length.\n",
                         growth_of_total(diff) > 0 ? "all got slower alike"
                                                   : "all got faster alike");
}

void sw_diff_write_text(const struct sw_diff_view *view, struct sw_output *output)
{
    write_sides(view, output);
    write_verdict(view->diff, output);
    for (size_t i = 0; i < SW_COUNT(sections); i++)
        write_section(view, &sections[i], output);
}
