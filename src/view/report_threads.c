/* Each thread's time by state, and the lines that held the GIL while others waited. */
#include "view/report.h"

#include "base/text.h"
#include "profile/thread_times.h"
#include "view/hot_rows.h"
#include "view/json.h"

#include <inttypes.h>

enum {
    MOST_IN_TEXT = 5,            /* holders, and waiters */
    MOST_HOLDERS_IN_JSON = 1000, /* with their lines, which take a pass over the stacks each */
    LEAST_HOLDER_PERCENT = 5,    /* of all the contended time */
    MOST_HOLDERS_NAMED = 2,      /* for one waiter */
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t awake_samples(const struct sw_thread_time *time)
{
    return time->all.samples - time->states[SW_STATE_BLOCKED].samples;
}

static int busiest_first(const void *left, const void *right)
{
    const struct sw_thread_time *a = left, *b = right;
    int order = compare_numbers(awake_samples(b), awake_samples(a));
    return order ? order : compare_numbers(a->thread, b->thread);
}

static int most_contended_first(const void *left, const void *right)
{
    const struct sw_thread_time *a = left, *b = right;
    int order = compare_numbers(b->contended.ns, a->contended.ns);
    return order ? order : busiest_first(left, right);
}

static int longest_waiting_first(const void *left, const void *right)
{
    const struct sw_thread_time *a = left, *b = right;
    int order = compare_numbers(b->states[SW_STATE_GIL_WAIT].ns, a->states[SW_STATE_GIL_WAIT].ns);
    return order ? order : busiest_first(left, right);
}

static void sort(struct sw_thread_times *times, int (*compare)(const void *, const void *))
{
    if (times->count)
        qsort(times->items, times->count, sizeof *times->items, compare);
}

static void write_cell(struct sw_amount amount, struct sw_amount all, struct sw_output *output)
{
    if (amount.samples)
        sw_output_format(output, "%8s %3.0f%%",
                         all.ns ? sw_text_seconds(amount.ns).text
                                : sw_text_number(amount.samples).text,
                         sw_amount_percent(amount, all));
    else
        sw_output_format(output, "%8s     ", "-");
}

struct columns {
    bool states, collector, process;
    struct sw_amount all;
    uint64_t most_samples; /* of one thread */
};

static struct columns choose_columns(const struct sw_profile *profile,
                                     const struct sw_thread_times *times)
{
    struct columns columns = {.states = sw_profile_knows_states(profile),
                              .process = sw_profile_spans_processes(profile, SW_MODE_WALL)};
    SW_VECTOR_EACH (time, times) {
        columns.collector |= time->collecting.samples != 0;
        columns.most_samples = SW_MAX(columns.most_samples, time->all.samples);
        sw_amount_add(&columns.all, time->all);
    }
    return columns;
}

static void write_row(const struct sw_profile *profile, const struct columns *columns,
                      const struct sw_thread_time *time, struct sw_output *output)
{
    if (columns->states) {
        write_cell(sw_thread_time_holding(time), time->all, output);
        write_cell(time->states[SW_STATE_NO_GIL], time->all, output);
        write_cell(time->states[SW_STATE_GIL_WAIT], time->all, output);
        write_cell(time->states[SW_STATE_BLOCKED], time->all, output);
    } else {
        write_cell(time->all, columns->all, output);
    }
    if (columns->collector)
        write_cell(time->collecting, time->all, output);
    if (columns->process)
        sw_output_format(output, "%9d", profile->processes.items[time->process].pid);
    SW_AUTO_FREE char *title = sw_thread_title(profile, time->thread);
    sw_output_format(output, "  %s\n", title);
}

static void write_table(const struct sw_report *report, const struct sw_thread_times *times,
                        struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    struct columns columns = choose_columns(profile, times);
    const char *amounts = columns.all.ns ? "         time" : "      samples";
    SW_AUTO_FREE char *heading = sw_format_text(
        "%s%s%s  thread",
        columns.states ? "    holds GIL runs, no GIL   awaits GIL      blocked" : amounts,
        columns.collector ? "    collector" : "", columns.process ? "  process" : "");
    sw_style_write_heading(report->style, heading, output);
    size_t left_out = 0;
    SW_VECTOR_EACH (time, times) {
        if (sw_percent(time->all.samples, columns.most_samples) < report->least_percent)
            left_out++;
        else
            write_row(profile, &columns, time, output);
    }
    sw_report_left_out(report, left_out, output);
    if (!columns.states)
        sw_output_text(output, "This file does not say who held the GIL, or who slept.\n");
    else if (profile->mode != SW_MODE_WALL)
        sw_output_format(output, "This was recorded with --mode %s, so it lacks the waiting.\n",
                         sw_mode_name(profile->mode));
    else if (sw_profile_is_free_threaded(profile))
        sw_output_text(output,
                       "In a free-threaded build, \"holds GIL\" is the time spent in Python.\n");
}

static void write_waiter(const struct sw_profile *profile, const struct sw_thread_time *time,
                         struct sw_output *output)
{
    SW_AUTO_FREE char *title = sw_thread_title(profile, time->thread);
    sw_output_format(output, "  %s waited", title);
    for (size_t i = 0; i < SW_MIN(time->waits.count, MOST_HOLDERS_NAMED); i++) {
        SW_AUTO_FREE char *holder = sw_thread_title(profile, time->waits.items[i].holder);
        sw_output_format(output, "%s %s for %s", i ? "," : "",
                         sw_text_seconds(time->waits.items[i].duration_ns).text, holder);
    }
    if (time->waits.count > MOST_HOLDERS_NAMED)
        sw_output_format(output, ", and for %zu more", time->waits.count - MOST_HOLDERS_NAMED);
    sw_output_text(output, "\n");
}

static void write_waiters(const struct sw_report *report, struct sw_thread_times *times,
                          struct sw_output *output)
{
    sort(times, longest_waiting_first);
    size_t shown = 0;
    SW_VECTOR_EACH (time, times) {
        if (!time->waits.count || shown == MOST_IN_TEXT ||
            sw_amount_percent(time->states[SW_STATE_GIL_WAIT], time->all) < report->least_percent)
            continue;
        if (!shown++)
            sw_style_write_heading(report->style, "Who waited for whom:", output);
        write_waiter(report->profile, time, output);
    }
}

static void write_holder(const struct sw_report *report, const struct sw_thread_time *time,
                         struct sw_output *output)
{
    SW_AUTO_FREE char *title = sw_thread_title(report->profile, time->thread);
    SW_AUTO_FREE char *heading =
        sw_format_text("%s held the GIL for %s while others waited:", title,
                       sw_text_seconds(time->contended.ns).text);
    sw_style_write_heading(report->style, heading, output);
    struct sw_filter holding = report->filter;
    holding.mode = SW_MODE_GIL;
    holding.lines = SW_LINES_CURRENT;
    struct sw_hot_paths hot = sw_hot_paths_find(
        report->profile, &holding, (struct sw_hot_query){.causes.spans = &time->contended_spans});
    sw_hot_rows_write(&hot, report->style, output);
    sw_hot_paths_free(&hot);
}

void sw_report_threads(const struct sw_report *report, struct sw_output *output)
{
    struct sw_thread_times times = sw_thread_times_of(report->profile);
    sort(&times, busiest_first);
    if (times.count)
        write_table(report, &times, output);
    write_waiters(report, &times, output);
    sort(&times, most_contended_first);
    struct sw_amount contended = {0};
    SW_VECTOR_EACH (time, &times)
        sw_amount_add(&contended, time->contended);
    for (size_t i = 0; i < SW_MIN(times.count, MOST_IN_TEXT); i++) {
        struct sw_amount held = times.items[i].contended;
        if (held.samples && (!i || sw_amount_percent(held, contended) >= LEAST_HOLDER_PERCENT))
            write_holder(report, &times.items[i], output);
    }
    sw_thread_times_free(&times);
}

static double seconds(struct sw_amount amount)
{
    return (double)amount.ns / 1e9;
}

static void write_json_lines(const struct sw_report *report, const struct sw_thread_time *time,
                             struct sw_output *output)
{
    struct sw_hot_paths hot =
        sw_hot_holds_find(report->profile, &report->filter, &time->contended_spans, true);
    SW_VECTOR_EACH (path, &hot.paths) {
        sw_output_text(output, path == hot.paths.items ? "{\"name\": " : ", {\"name\": ");
        sw_output_json(output, path->line->name);
        sw_output_text(output, ", \"file\": ");
        sw_output_json(output, path->line->file);
        sw_output_format(output, ", \"line\": %d", path->line->line);
        sw_json_write_text(
            output, ", \"callee\": ", path->callees[0] ? sw_hot_path_work(path)->name : NULL);
        sw_output_format(output, ", \"seconds\": %.6f}",
                         seconds(sw_amount_part(time->contended, path->line_samples)));
    }
    sw_hot_paths_free(&hot);
}

static void write_json_thread(const struct sw_report *report, const struct sw_thread_time *time,
                              bool with_lines, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    const struct sw_profile_thread *thread = &profile->threads.items[time->thread];
    sw_output_format(output, "\n{\"pid\": %d, \"tid\": %d",
                     profile->processes.items[time->process].pid, thread->tid);
    sw_json_write_text(output, ", \"name\": ", sw_strings_get(&profile->strings, thread->name));
    sw_output_format(output,
                     ", \"seconds\": {\"gil\": %.6f, \"no_gil\": %.6f, \"gil_wait\": %.6f, "
                     "\"blocked\": %.6f}",
                     seconds(sw_thread_time_holding(time)), seconds(time->states[SW_STATE_NO_GIL]),
                     seconds(time->states[SW_STATE_GIL_WAIT]),
                     seconds(time->states[SW_STATE_BLOCKED]));
    sw_output_format(output,
                     ", \"samples\": %" PRIu64 ", \"unknown_seconds\": %.6f, "
                     "\"collector_seconds\": %.6f, \"contended_seconds\": %.6f, "
                     "\"contended_lines\": [",
                     time->all.samples, seconds(time->states[SW_STATE_UNKNOWN]),
                     seconds(time->collecting), seconds(time->contended));
    if (with_lines && time->contended.samples)
        write_json_lines(report, time, output);
    sw_output_text(output, "], \"waited_for\": [");
    SW_VECTOR_EACH (wait, &time->waits)
        sw_output_format(output, "%s{\"tid\": %d, \"seconds\": %.6f}",
                         wait == time->waits.items ? "" : ", ",
                         profile->threads.items[wait->holder].tid, (double)wait->duration_ns / 1e9);
    sw_output_text(output, "]}");
}

void sw_report_threads_json(const struct sw_report *report, struct sw_output *output)
{
    struct sw_thread_times times = sw_thread_times_of(report->profile);
    sort(&times, most_contended_first);
    sw_output_text(output, "\"threads\": [");
    for (size_t i = 0; i < times.count; i++) {
        sw_output_text(output, i ? "," : "");
        write_json_thread(report, &times.items[i], i < MOST_HOLDERS_IN_JSON, output);
    }
    sw_output_text(output, "\n]");
    sw_thread_times_free(&times);
}
