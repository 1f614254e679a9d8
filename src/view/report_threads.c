/* Each thread's time by state, and the lines that held the GIL while others waited. */
#include "view/report.h"

#include "base/text.h"
#include "profile/thread_times.h"
#include "view/hot_rows.h"

#include <inttypes.h>

enum {
    MOST_HOLDERS_IN_TEXT = 5,
    MOST_HOLDERS_IN_JSON = 1000, /* with their lines, which take a pass over the stacks each */
    LEAST_HOLDER_PERCENT = 5,    /* of all the contended time */
    MOST_WAITERS_NAMED = 3,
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
    sw_report_heading(report, heading, output);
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
}

/* "worker (12), logger (13) and 4 more". */
static char *name_waiters(const struct sw_profile *profile, uint32_t holder)
{
    const struct sw_gil_rivalry *longest[MOST_WAITERS_NAMED + 1];
    size_t count = 0;
    SW_VECTOR_EACH (rivalry, &profile->contention.rivalries) {
        if (rivalry->holder != holder)
            continue;
        size_t at = SW_MIN(count, MOST_WAITERS_NAMED);
        for (; at && longest[at - 1]->duration_ns < rivalry->duration_ns; at--)
            longest[at] = longest[at - 1];
        longest[at] = rivalry;
        count++;
    }
    if (!count || count > MOST_WAITERS_NAMED)
        return count ? sw_format_text("%zu others", count) : sw_copy_text("others");
    char *names = sw_thread_title(profile, longest[0]->waiter);
    for (size_t i = 1; i < count; i++) {
        SW_AUTO_FREE char *start = names;
        SW_AUTO_FREE char *title = sw_thread_title(profile, longest[i]->waiter);
        names = sw_format_text("%s%s%s", start, i + 1 < count ? ", " : " or ", title);
    }
    return names;
}

static void write_holder(const struct sw_report *report, const struct sw_thread_time *time,
                         struct sw_output *output)
{
    SW_AUTO_FREE char *title = sw_thread_title(report->profile, time->thread);
    SW_AUTO_FREE char *waiters = name_waiters(report->profile, time->thread);
    SW_AUTO_FREE char *heading = sw_format_text("%s held the GIL for %s while %s waited:", title,
                                                sw_text_seconds(time->contended.ns).text, waiters);
    sw_report_heading(report, heading, output);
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
    sort(&times, most_contended_first);
    struct sw_amount contended = {0};
    SW_VECTOR_EACH (time, &times)
        sw_amount_add(&contended, time->contended);
    for (size_t i = 0; i < SW_MIN(times.count, MOST_HOLDERS_IN_TEXT); i++) {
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
        sw_output_format(output, ", \"line\": %d, \"callee\": ", path->line->line);
        if (path->callees[0])
            sw_output_json(output, sw_hot_path_work(path)->name);
        else
            sw_output_text(output, "null");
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
    SW_AUTO_FREE char *name = sw_text_printable(sw_strings_get(&profile->strings, thread->name));
    sw_output_format(output, "\n{\"pid\": %d, \"tid\": %d, \"name\": ",
                     profile->processes.items[time->process].pid, thread->tid);
    sw_output_json(output, name);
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
