#include "view/memory.h"

#include "base/clip.h"
#include "base/text.h"
#include "profile/amount.h"
#include "profile/growers.h"
#include "profile/hot_paths.h"
#include "view/json.h"
#include "view/memory_plot.h"

#include <inttypes.h>
#include <string.h>

enum {
    SUMMARY_ROWS = 3,
    SUMMARY_LEAST_PERCENT = 5,
    WIDEST_NAME = 64,
    WIDEST_COMMAND = 30,
    WIDEST_SOURCE = 54,
};

static const struct sw_profile_process *process_of(const struct sw_profile *profile,
                                                   const struct sw_course *course)
{
    return &profile->processes.items[course->peak->process];
}

static void write_largest_lines(const struct sw_growers *lines, struct sw_style style,
                                struct sw_output *output)
{
    for (size_t i = 0; i < SW_MIN(lines->count, SUMMARY_ROWS); i++) {
        const struct sw_grower *row = &lines->items[i];
        if (sw_percent(row->self.at_peak, lines->sum.at_peak) < SUMMARY_LEAST_PERCENT)
            break;
        SW_AUTO_FREE char *size = sw_format_text("%12s", sw_text_bytes(row->self.at_peak).text);
        SW_AUTO_FREE char *name = sw_hot_line_name(row->label);
        SW_AUTO_FREE char *clipped = sw_text_clip_start(name, WIDEST_NAME);
        sw_style_write(style, SW_BOLD, size, output);
        sw_output_format(output, "  %s\n", clipped);
    }
}

void sw_memory_write_summary(const struct sw_profile *profile, const struct sw_filter *filter,
                             struct sw_style style, struct sw_output *output)
{
    if (!profile->memory.count)
        return;
    struct sw_courses courses = sw_courses_find(profile);
    struct sw_growers lines = sw_growers_by_line(profile, filter);
    sw_output_format(output, "Resident memory peaked at %s",
                     sw_text_bytes(courses.items->peak->resident_bytes).text);
    if (courses.count > 1)
        sw_output_format(output, " in process %d, the largest of %zu",
                         process_of(profile, courses.items)->pid, courses.count);
    if (lines.count &&
        sw_percent(lines.items->self.at_peak, lines.sum.at_peak) >= SUMMARY_LEAST_PERCENT)
        sw_output_text(output, courses.count > 1 ? "; they grew most in:" : "; it grew most in:");
    sw_output_text(output, "\n");
    write_largest_lines(&lines, style, output);
    sw_growers_free(&lines);
    sw_courses_free(&courses);
}

static void write_processes(const struct sw_report *report, const struct sw_courses *courses,
                            struct sw_output *output)
{
    sw_style_write_heading(report->style,
                           "     first       peak       at       last      pid  command", output);
    size_t left_out = 0;
    SW_VECTOR_EACH (course, courses) {
        if (sw_percent(course->peak->resident_bytes, courses->items->peak->resident_bytes) <
            report->least_percent) {
            left_out++;
            continue;
        }
        const struct sw_profile_process *process = process_of(report->profile, course);
        SW_AUTO_FREE char *command =
            sw_text_printable(sw_strings_get(&report->profile->strings, process->command));
        SW_AUTO_FREE char *clipped = sw_text_clip_start(command, WIDEST_COMMAND);
        SW_AUTO_FREE char *pid = sw_format_text(process->pid ? "%d" : "-", process->pid);
        sw_output_format(output, "%10s %10s %8s %10s %8s  %s\n",
                         sw_text_bytes(course->first->resident_bytes).text,
                         sw_text_bytes(course->peak->resident_bytes).text,
                         sw_text_seconds(course->peak->time_ns).text,
                         sw_text_bytes(course->last->resident_bytes).text, pid, clipped);
    }
    sw_report_left_out(report, left_out, output);
}

static bool is_small(const struct sw_report *report, struct sw_grown part, struct sw_grown whole)
{
    return sw_percent(part.at_peak, whole.at_peak) < report->least_percent &&
           sw_percent(part.in_all, whole.in_all) < report->least_percent;
}

static void write_sizes(struct sw_grown grown, struct sw_output *output)
{
    sw_output_format(output, "%10s %10s  ", sw_text_bytes(grown.at_peak).text,
                     sw_text_bytes(grown.in_all).text);
}

/* Without its indent, and printable; or NULL. The caller frees it. */
static char *source_of(const struct sw_profile *profile, const struct sw_grower *line)
{
    const char *text =
        line->frame ? sw_profile_source(profile, line->frame->file, line->frame->line) : NULL;
    return text ? sw_text_printable(text + strspn(text, " \t")) : NULL;
}

/* Frees the rows. */
static void write_growers(const struct sw_report *report, struct sw_growers rows, bool with_totals,
                          struct sw_output *output)
{
    size_t left_out = 0;
    SW_VECTOR_EACH (row, &rows) {
        /* C functions that only pass a call on would crowd the rest out. */
        bool by_total = with_totals && row->label->origin != SW_ORIGIN_NATIVE;
        if (is_small(report, by_total ? row->total : row->self, rows.sum)) {
            left_out++;
            continue;
        }
        write_sizes(row->self, output);
        if (with_totals)
            write_sizes(row->total, output);
        struct sw_style style = report->style;
        style.colour &= row->label->origin == SW_ORIGIN_OWN;
        sw_style_write(style, SW_BOLD, row->label->text, output);
        sw_output_text(output, "\n");
        SW_AUTO_FREE char *source = source_of(report->profile, row);
        if (source) {
            SW_AUTO_FREE char *clipped = sw_text_clip_end(source, WIDEST_SOURCE);
            SW_AUTO_FREE char *indented = sw_format_text("%25s%s\n", "", clipped);
            sw_style_write(report->style, SW_DIM, indented, output);
        }
    }
    sw_report_left_out(report, left_out, output);
    sw_growers_free(&rows);
}

static void write_course(const struct sw_report *report, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    struct sw_courses courses = sw_courses_find(profile);
    SW_AUTO_FREE struct sw_memory_reading *sums = sw_resident_sums(profile);
    uint64_t end_ns = sums[profile->memory.count - 1].time_ns;
    sw_style_write_heading(
        report->style,
        courses.count > 1 ? "Resident memory of all processes, with shared pages counted in each"
                          : "Resident memory",
        output);
    sw_memory_plot(sums, profile->memory.count, SW_MAX(end_ns, sw_profile_length_ns(profile)),
                   report->style, output);
    write_processes(report, &courses, output);
    sw_courses_free(&courses);
}

void sw_report_memory(const struct sw_report *report, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    if (!profile->memory.count) {
        sw_output_text(output, "\n" SW_NO_MEMORY "\n");
        return;
    }
    write_course(report, output);
    if (!profile->rises.count) {
        sw_output_text(output, "\nIt did not grow in what is shown.\n");
        return;
    }
    sw_style_write_heading(report->style, "   at peak     in all  line that ran while it grew",
                           output);
    write_growers(report, sw_growers_by_line(profile, &report->filter), false, output);
    sw_style_write_heading(report->style,
                           "            by itself           with callees\n"
                           "   at peak     in all     at peak     in all  function",
                           output);
    write_growers(report, sw_growers_by_function(profile, &report->filter), true, output);
    sw_output_text(output, "\n\"in all\" is every rise. \"at peak\" leaves out those that a fall "
                           "undid before\nthe peak, taking the latest to go first.\n");
}

static void write_json_process(const struct sw_profile *profile, const struct sw_course *course,
                               struct sw_output *output)
{
    const struct sw_profile_process *process = process_of(profile, course);
    sw_output_format(output, "\n{\"pid\": %d", process->pid);
    sw_json_write_text(output,
                       ", \"command\": ", sw_strings_get(&profile->strings, process->command));
    sw_output_format(output,
                     ", \"peak_resident_bytes\": %" PRIu64
                     ", \"peak_at_seconds\": %.6f, \"readings\": [",
                     course->peak->resident_bytes, (double)course->peak->time_ns / 1e9);
    for (const struct sw_memory_reading *at = course->first; at <= course->last; at++)
        sw_output_format(output, "%s[%.6f, %" PRIu64 "]", at == course->first ? "" : ", ",
                         (double)at->time_ns / 1e9, at->resident_bytes);
    sw_output_text(output, "]}");
}

static void write_json_sizes(const char *key, struct sw_grown grown, struct sw_output *output)
{
    sw_output_format(output,
                     ", \"%s\": {\"peak_bytes\": %" PRIu64 ", \"growth_bytes\": %" PRIu64 "}", key,
                     grown.at_peak, grown.in_all);
}

static void write_json_growers(const char *key, const struct sw_growers *rows, bool with_totals,
                               struct sw_output *output)
{
    sw_output_format(output, ",\n\"%s\": [", key);
    SW_VECTOR_EACH (row, rows) {
        sw_output_text(output, row == rows->items ? "\n{\"name\": " : ",\n{\"name\": ");
        sw_output_json(output, row->label->name);
        sw_output_text(output, ", \"file\": ");
        sw_output_json(output, row->label->file);
        sw_output_format(output, ", \"line\": %d, \"kind\": \"%s\"", row->label->line,
                         sw_origin_name(row->label->origin));
        write_json_sizes("self", row->self, output);
        if (with_totals)
            write_json_sizes("total", row->total, output);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "]");
}

void sw_report_memory_json(const struct sw_report *report, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    struct sw_courses courses = sw_courses_find(profile);
    struct sw_growers lines = sw_growers_by_line(profile, &report->filter);
    struct sw_growers functions = sw_growers_by_function(profile, &report->filter);
    sw_output_text(output, "\"processes\": [");
    SW_VECTOR_EACH (course, &courses) {
        sw_output_text(output, course == courses.items ? "" : ",");
        write_json_process(profile, course, output);
    }
    sw_output_text(output, "]");
    write_json_sizes("total", lines.sum, output);
    write_json_growers("lines", &lines, false, output);
    write_json_growers("functions", &functions, true, output);
    sw_growers_free(&functions);
    sw_growers_free(&lines);
    sw_courses_free(&courses);
}
