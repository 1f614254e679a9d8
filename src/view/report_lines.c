/* Source lines, function by function, each with its time and the C functions that it calls. */
#include "view/report.h"

#include "base/clip.h"
#include "base/text.h"
#include "profile/hot_paths.h"
#include "profile/line_times.h"

#include <inttypes.h>
#include <string.h>

enum {
    TAB_WIDTH = 8,
    WIDEST_SOURCE = 120,
    SOURCE_COLUMN = 41,
};

struct row {
    const struct sw_line_time *time;
    uint32_t function; /* a label */
    SW_VECTOR(struct sw_hot_path) calls;
};

struct listing {
    const struct sw_report *report;
    struct sw_line_times times;
    struct sw_hot_paths hot;
    struct sw_labels functions;
    uint64_t *function_samples; /* by label: the `self` of its lines */
    SW_VECTOR(struct row) rows; /* the hottest function first, and its lines in order */
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row *a = left, *b = right;
    const uint64_t *samples = context;
    if (samples[a->function] != samples[b->function])
        return samples[a->function] > samples[b->function] ? -1 : 1;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    int32_t a_line = a->time->frame->line, b_line = b->time->frame->line;
    return (a_line > b_line) - (a_line < b_line);
}

static void add_calls(struct listing *listing)
{
    /* Whole paths, or two files of one name would be one. */
    struct sw_filter filter = listing->report->filter;
    filter.lines = SW_LINES_CURRENT;
    filter.full_filenames = true;
    struct sw_hot_query query = {.causes.innermost = true, .every_line = true};
    listing->hot = sw_hot_paths_find(listing->report->profile, &filter, query);
    SW_VECTOR_EACH (path, &listing->hot.paths) {
        const struct sw_line_time *time =
            path->frame ? sw_line_times_find(&listing->times, path->frame) : NULL;
        if (time && path->callees[0])
            SW_VECTOR_PUSH(&listing->rows.items[time - listing->times.lines.items].calls, *path);
    }
}

static struct listing list(const struct sw_report *report)
{
    struct listing listing = {report, .times = sw_line_times_of(report->profile, &report->filter)};
    listing.function_samples = sw_alloc(listing.times.lines.count, sizeof(uint64_t));
    struct sw_filter by_function = report->filter;
    by_function.lines = SW_LINES_FIRST;
    if (!sw_profile_knows_lines(report->profile))
        return listing;
    SW_VECTOR_EACH (time, &listing.times.lines) {
        uint32_t function =
            sw_labels_frame(&listing.functions, report->profile, &by_function, time->frame);
        SW_VECTOR_PUSH(&listing.rows, (struct row){time, .function = function});
        listing.function_samples[function] += time->self.samples;
    }
    if (listing.rows.count) {
        add_calls(&listing);
        qsort_r(listing.rows.items, listing.rows.count, sizeof *listing.rows.items, compare_rows,
                listing.function_samples);
    }
    return listing;
}

static void free_listing(struct listing *listing)
{
    SW_VECTOR_EACH (row, &listing->rows)
        SW_VECTOR_FREE(&row->calls);
    SW_VECTOR_FREE(&listing->rows);
    free(listing->function_samples);
    sw_labels_free(&listing->functions);
    sw_hot_paths_free(&listing->hot);
    sw_line_times_free(&listing->times);
}

/* Printable, with spaces for tabs; or NULL. */
static char *source_of(const struct listing *listing, const struct row *row)
{
    const struct sw_frame *frame = row->time->frame;
    const char *source = sw_profile_source(listing->report->profile, frame->file, frame->line);
    if (!source)
        return NULL;
    SW_AUTO_FREE char *spaced = sw_alloc(strlen(source) + 1, TAB_WIDTH);
    size_t length = 0;
    for (; *source; source++) {
        if (*source != '\t')
            spaced[length++] = *source;
        else
            do
                spaced[length++] = ' ';
            while (length % TAB_WIDTH);
    }
    return sw_text_printable(spaced);
}

/* The lines through which a framework merely passes would bury the user's own. */
static bool is_shown(const struct listing *listing, const struct row *row)
{
    bool is_library = row->time->frame->flags & SW_FRAME_LIBRARY;
    struct sw_amount amount = is_library ? row->time->self : row->time->total;
    return row->time->total.samples &&
           sw_percent(amount.samples, listing->times.all.samples) >= listing->report->least_percent;
}

static void write_amount(const struct listing *listing, struct sw_amount amount,
                         struct sw_output *output)
{
    struct sw_amount all = listing->times.all;
    if (amount.samples)
        sw_output_format(output, "%6.1f%% %8s", sw_percent(amount.samples, all.samples),
                         all.ns ? sw_text_seconds(amount.ns).text
                                : sw_text_number(amount.samples).text);
    else
        sw_output_format(output, "%16s", "");
}

static void write_calls(const struct listing *listing, const struct row *row, int indent,
                        struct sw_output *output)
{
    struct sw_style style = listing->report->style;
    const char *arrow = style.unicode ? "→" : "->";
    SW_VECTOR_EACH (call, &row->calls) {
        double percent = sw_percent(call->samples, listing->times.all.samples);
        if (percent < listing->report->least_percent)
            continue;
        sw_output_format(output, "%*s", SOURCE_COLUMN + indent, "");
        for (size_t i = 0; i < SW_COUNT(call->callees) && call->callees[i]; i++) {
            SW_AUTO_FREE char *name = sw_hot_callee_name(call->callees[i]);
            SW_AUTO_FREE char *clipped = sw_text_clip_end(name, WIDEST_SOURCE / 2);
            SW_AUTO_FREE char *text = sw_format_text("%s %s ", arrow, clipped);
            sw_style_write(style, SW_DIM, text, output);
        }
        sw_output_format(output, " %.1f%%\n", percent);
    }
}

static void write_row(const struct listing *listing, const struct row *row, size_t margin,
                      struct sw_output *output)
{
    write_amount(listing, row->time->self, output);
    sw_output_text(output, " ");
    write_amount(listing, row->time->total, output);
    if (row->time->frame->line > 0)
        sw_output_format(output, "%6d", row->time->frame->line);
    else
        sw_output_format(output, "%6s", "?");
    SW_AUTO_FREE char *source = source_of(listing, row);
    const char *shown = source ? source + SW_MIN(margin, strlen(source)) : "";
    SW_AUTO_FREE char *clipped = sw_text_clip_end(shown, WIDEST_SOURCE);
    sw_output_format(output, "%s%s\n", *clipped ? "  " : "", clipped);
    write_calls(listing, row, (int)strspn(clipped, " "), output);
}

/* Returns how many lines it left out. */
static size_t write_function(const struct listing *listing, const struct row *first,
                             const struct row *end, struct sw_output *output)
{
    size_t margin = SIZE_MAX, shown = 0, left_out = 0;
    for (const struct row *row = first; row < end; row++) {
        SW_AUTO_FREE char *source = is_shown(listing, row) ? source_of(listing, row) : NULL;
        if (source)
            margin = SW_MIN(margin, strspn(source, " "));
    }
    for (const struct row *row = first; row < end; row++) {
        if (!is_shown(listing, row)) {
            left_out += row->time->total.samples != 0;
            continue;
        }
        if (!shown++)
            sw_style_write_heading(listing->report->style,
                                   listing->functions.items[row->function].text, output);
        write_row(listing, row, margin, output);
    }
    return left_out;
}

void sw_report_lines(const struct sw_report *report, struct sw_output *output)
{
    if (!sw_profile_samples(report->profile, report->filter.mode))
        return;
    struct listing listing = list(report);
    const struct row *rows = listing.rows.items;
    if (rows)
        sw_style_write_heading(report->style, "            self            total  line", output);
    else
        sw_output_text(output, "\nThere are no lines of Python in this; `flat` shows functions.\n");
    size_t left_out = 0;
    for (size_t first = 0, end = 0; rows && first < listing.rows.count; first = end) {
        while (end < listing.rows.count && rows[end].function == rows[first].function)
            end++;
        left_out += write_function(&listing, rows + first, rows + end, output);
    }
    sw_report_left_out(report, left_out, output);
    if (rows && !report->profile->source_lines.count)
        sw_output_text(output,
                       report->profile->counters.ticks
                           ? "The recording has no source: it was left out, or could not be read.\n"
                           : "The file has no source text, and none was found at its paths.\n");
    free_listing(&listing);
}

static void write_json_amount(const struct listing *listing, const char *name,
                              struct sw_amount amount, struct sw_output *output)
{
    sw_output_format(output, ", \"%s\": %" PRIu64 ", \"%s_seconds\": ", name, amount.samples, name);
    if (listing->times.all.ns)
        sw_output_format(output, "%.6f", (double)amount.ns / 1e9);
    else
        sw_output_text(output, "null");
}

static void write_json_calls(const struct row *row, struct sw_output *output)
{
    sw_output_text(output, ", \"calls\": [");
    SW_VECTOR_EACH (call, &row->calls) {
        sw_output_text(output, call == row->calls.items ? "{\"name\": " : ", {\"name\": ");
        sw_output_json(output, sw_hot_path_work(call)->name);
        sw_output_text(output, ", \"library\": ");
        sw_output_json(output, sw_hot_path_work(call)->library);
        sw_output_text(output, ", \"entry\": ");
        sw_output_json(output, call->callees[0]->name);
        sw_output_format(output, ", \"samples\": %" PRIu64 "}", call->samples);
    }
    sw_output_text(output, "]");
}

void sw_report_lines_json(const struct sw_report *report, struct sw_output *output)
{
    struct listing listing = list(report);
    sw_output_format(output, "\"samples\": %" PRIu64 ", \"lines\": [", listing.times.all.samples);
    const char *comma = "";
    SW_VECTOR_EACH (row, &listing.rows) {
        if (!row->time->total.samples)
            continue;
        const struct sw_label *function = &listing.functions.items[row->function];
        sw_output_format(output, "%s\n{\"name\": ", comma);
        sw_output_json(output, function->name);
        sw_output_text(output, ", \"file\": ");
        sw_output_json(output, function->file);
        sw_output_format(output, ", \"line\": %d, \"kind\": \"%s\", \"source\": ",
                         SW_MAX(row->time->frame->line, 0), sw_origin_name(function->origin));
        SW_AUTO_FREE char *source = source_of(&listing, row);
        if (source)
            sw_output_json(output, source);
        else
            sw_output_text(output, "null");
        write_json_amount(&listing, "self", row->time->self, output);
        write_json_amount(&listing, "native", row->time->native, output);
        write_json_amount(&listing, "total", row->time->total, output);
        write_json_calls(row, output);
        sw_output_text(output, "}");
        comma = ",";
    }
    sw_output_text(output, "\n]");
    free_listing(&listing);
}
