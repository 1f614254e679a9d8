#include "view/tasks.h"

#include "base/clip.h"
#include "base/sort.h"
#include "profile/hot_paths.h"
#include "profile/stalls.h"
#include "profile/thread_times.h"
#include "view/json.h"
#include "view/task_groups.h"

#include <string.h>

#define LEAST_TASKS_IN_SUMMARY 0.05

enum {
    SUMMARY_ROWS = 5,
    STALL_ROWS = 20,
    WIDEST_ROW = 68,
};

void sw_tasks_write(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                    const struct sw_filter *filter, struct sw_style style, struct sw_output *output)
{
    if (!thread->tasks.count)
        return;
    double total = sw_task_groups_total(&thread->tasks);
    sw_output_format(output, "\n  Its event loop has %s task%s, outermost coroutine first:\n",
                     sw_text_tasks(total).text, total == 1 ? "" : "s");
    sw_task_groups_write(&(struct sw_task_view){&dump->names, *filter, style, .is_average = false},
                         &thread->tasks, output);
}

void sw_tasks_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                         struct sw_output *output)
{
    sw_task_groups_write_json(&(struct sw_task_view){.names = &dump->names}, &thread->tasks,
                              output);
}

/* "job.py:18 query → execute". The caller frees it. */
static char *describe(const struct sw_profile *profile, const struct sw_filter *filter,
                      const struct sw_frame *line, const struct sw_frame *call,
                      struct sw_style style)
{
    SW_AUTO_FREE char *place = sw_frame_line_name(profile, filter, line);
    SW_AUTO_FREE char *callee = call ? sw_frame_call_name(profile, filter, call) : NULL;
    SW_AUTO_FREE char *row =
        callee ? sw_format_text("%s %s %s", place, style.unicode ? "→" : "->", callee)
               : sw_copy_text(place);
    return sw_text_clip_start(row, WIDEST_ROW);
}

/* The innermost line of the user's own in a group's tasks, and what it awaits. */
static char *describe_wait(const struct sw_profile *profile, const struct sw_filter *filter,
                           const struct sw_task_group *group, struct sw_style style)
{
    const struct sw_frame *frames = profile->frames.items;
    if (group->phase == SW_PHASE_READY)
        return sw_copy_text("ready to run, for their turn on the loop");
    if (group->phase != SW_PHASE_WAITING || !group->frame_count)
        return NULL;
    uint32_t own = group->frame_count;
    while (own && frames[group->frames[own - 1]].flags & SW_FRAME_LIBRARY)
        own--;
    own = own ? own : group->frame_count;
    return describe(profile, filter, &frames[group->frames[own - 1]],
                    own < group->frame_count ? &frames[group->frames[own]] : NULL, style);
}

struct row {
    uint64_t rank;
    double tasks;
    uint32_t text;
};

struct rows {
    SW_VECTOR(struct row) all;
    struct sw_strings texts;
};

static struct rows rows_of(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_style style)
{
    struct rows rows = {0};
    struct sw_task_loops loops = sw_task_loops_of(profile);
    SW_VECTOR_EACH (loop, &loops.all) {
        for (size_t i = 0; i < loop->groups.count; i++) {
            SW_AUTO_FREE char *text = describe_wait(profile, filter, &loop->groups.items[i], style);
            uint32_t id = sw_strings_add(&rows.texts, text);
            if (id > rows.all.count)
                SW_VECTOR_PUSH(&rows.all, (struct row){.text = id});
            if (id)
                rows.all.items[id - 1].tasks += loop->groups.items[i].tasks;
        }
    }
    sw_task_loops_free(&loops);
    SW_VECTOR_KEEP(row, &rows.all, row->tasks >= LEAST_TASKS_IN_SUMMARY);
    SW_VECTOR_EACH (row, &rows.all)
        row->rank = ~(uint64_t)SW_MIN(row->tasks * 1000, 1e18);
    SW_VECTOR_SORT_BY(&rows.all, rank);
    return rows;
}

void sw_tasks_write_summary(const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_style style, struct sw_output *output)
{
    if (!profile->task_spans.count)
        return;
    struct rows rows = rows_of(profile, filter, style);
    rows.all.count = SW_MIN(rows.all.count, SUMMARY_ROWS);
    size_t width = 0;
    SW_VECTOR_EACH (row, &rows.all)
        width = SW_MAX(width, sw_text_width(sw_strings_get(&rows.texts, row->text)));
    if (rows.all.count)
        sw_output_text(output, "\nWhere tasks wait, and how many on average:\n");
    SW_VECTOR_EACH (row, &rows.all) {
        const char *text = sw_strings_get(&rows.texts, row->text);
        sw_output_format(output, "  %s%*s  ", text, (int)(width - sw_text_width(text)), "");
        sw_style_write(style, SW_BOLD, sw_text_tasks(row->tasks).text, output);
        sw_output_text(output, "\n");
    }
    SW_VECTOR_FREE(&rows.all);
    sw_strings_free(&rows.texts);
}

static void write_stall_sites(const struct sw_report *report, struct sw_output *output)
{
    struct sw_stall_sites sites = sw_stall_sites_of(report->profile, &report->filter);
    if (sites.count)
        sw_style_write_heading(report->style, "   steps     in all    longest  that kept the loop",
                               output);
    for (size_t i = 0; i < SW_MIN(sites.count, STALL_ROWS); i++) {
        const struct sw_stall_site *site = &sites.items[i];
        SW_AUTO_FREE char *text =
            describe(report->profile, &report->filter, site->line, site->call, report->style);
        sw_output_format(output, "%8s %10s %10s  %s\n", sw_text_number(site->count).text,
                         sw_text_seconds(site->total_ns).text,
                         sw_text_seconds(site->longest_ns).text, text);
    }
    if (sites.count > STALL_ROWS)
        sw_output_format(output, "%s more lines; --json has every step\n",
                         sw_text_number(sites.count - STALL_ROWS).text);
    SW_VECTOR_FREE(&sites);
}

void sw_report_tasks(const struct sw_report *report, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    struct sw_task_view view = {profile, report->filter, report->style, true,
                                report->least_percent / 100};
    struct sw_task_loops loops = sw_task_loops_of(profile);
    size_t left_out = 0;
    write_stall_sites(report, output);
    SW_VECTOR_EACH (loop, &loops.all) {
        SW_AUTO_FREE char *thread = sw_thread_title(profile, loop->thread);
        SW_AUTO_FREE char *heading = sw_format_text(
            "The loop of %s has %s tasks on average, outermost coroutine first:", thread,
            sw_text_tasks(sw_task_groups_total(&loop->groups)).text);
        sw_style_write_heading(report->style, heading, output);
        left_out += sw_task_groups_write(&view, &loop->groups, output);
    }
    sw_report_left_out(report, left_out, output);
    if (!profile->task_spans.count)
        sw_output_text(output, "\nIt has no tasks: record an asyncio program with --async.\n");
    sw_task_loops_free(&loops);
}

static void begin_object(const struct sw_profile *profile, uint32_t index, bool is_first,
                         struct sw_output *output)
{
    const struct sw_profile_thread *thread = &profile->threads.items[index];
    sw_output_format(output, "%s\n  {\"pid\": %d, \"tid\": %d", is_first ? "" : ",",
                     profile->processes.items[thread->process].pid, thread->tid);
    sw_json_write_text(output, ", \"name\": ", sw_strings_get(&profile->strings, thread->name));
}

static void write_stalls_json(const struct sw_report *report, struct sw_output *output)
{
    const struct sw_profile *profile = report->profile;
    bool is_first = true;
    sw_frame_numbers frames = {0};
    SW_VECTOR_EACH (span, &profile->task_spans) {
        if (span->state != SW_ASYNC_STALLED)
            continue;
        begin_object(profile, span->thread, is_first, output);
        sw_output_format(output, ", \"start\": %.6f, \"seconds\": %.6f, \"frames\": ",
                         (double)span->time_ns / 1e9, (double)span->duration_ns / 1e9);
        sw_stall_frames(profile, &report->filter, span->stack, &frames);
        sw_task_frames_write_json(profile, frames.items, frames.count, output);
        sw_output_text(output, "}");
        is_first = false;
    }
    SW_VECTOR_FREE(&frames);
}

void sw_report_tasks_json(const struct sw_report *report, struct sw_output *output)
{
    struct sw_task_view view = {.names = report->profile, .is_average = true};
    struct sw_task_loops loops = sw_task_loops_of(report->profile);
    sw_output_text(output, "\"loops\": [");
    SW_VECTOR_EACH (loop, &loops.all) {
        begin_object(report->profile, loop->thread, loop == loops.all.items, output);
        sw_output_text(output, ", \"tasks\": ");
        sw_task_groups_write_json(&view, &loop->groups, output);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "],\n\"stalls\": [");
    write_stalls_json(report, output);
    sw_output_text(output, "]");
    sw_task_loops_free(&loops);
}
