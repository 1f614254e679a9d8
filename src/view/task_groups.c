#include "view/task_groups.h"

#include "profile/label.h"
#include "view/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    INDENT = 4,
    DEEPEST_INDENT = 12, /* levels; a deeper group gives its depth as a number */
    NAMES_LISTED = 3,
    REPEATS_SHOWN = 3,
};

static const char *const phase_phrases[SW_PHASE_COUNT] = {
    [SW_PHASE_WAITING] = "",
    [SW_PHASE_READY] = ", ready to run",
    [SW_PHASE_RUNNING] = ", running",
    [SW_PHASE_MOVING] = ", moving too fast to be read",
};

struct page {
    const struct sw_task_view *view;
    const struct sw_task_groups *groups;
    struct sw_labels labels;
    struct sw_output *output;
};

struct sw_number_text sw_text_tasks(double tasks)
{
    struct sw_number_text number = sw_text_number((unsigned long long)fmin(tasks + 0.5, 1e18));
    if (tasks < 99.95 && tasks != round(tasks))
        snprintf(number.text, sizeof number.text, "%.*f", tasks < 0.995 ? 2 : 1, tasks);
    return number;
}

double sw_task_groups_total(const struct sw_task_groups *groups)
{
    double total = 0;
    for (size_t i = 0; i < groups->count; i++)
        total += groups->items[i].tasks;
    return total;
}

static void append(char **text, const char *before, const char *addition, const char *after)
{
    SW_AUTO_FREE char *old = *text;
    SW_AUTO_FREE char *printable = sw_text_printable(addition);
    *text = sw_format_text("%s%s%s%s", old, before, printable, after);
}

/* `Task "a"`, `5 tasks "a", "b", "c" and 2 more` or `0.5 tasks "worker-*"`. */
static char *title_of(const struct page *page, const struct sw_task_group *group)
{
    char *title = page->view->is_average || group->tasks > 1
                      ? sw_format_text("%s task%s", sw_text_tasks(group->tasks).text,
                                       group->tasks == 1 ? "" : "s")
                      : sw_copy_text(group->tasks ? "Task" : "A task that has moved on since");
    for (uint32_t i = 0; i < SW_MIN(group->name_count, NAMES_LISTED); i++)
        append(&title, i ? ", \"" : " \"", group->names[i], "\"");
    if (group->name_count > NAMES_LISTED)
        append(&title, " and ", sw_text_number(group->name_count - NAMES_LISTED).text, " more");
    return title;
}

static void write_heading(struct page *page, const struct sw_task_group *group, int indent)
{
    SW_AUTO_FREE char *title = title_of(page, group);
    sw_output_format(page->output, "%*s", indent, "");
    sw_style_write(page->view->style, SW_BOLD, title, page->output);
    if (group->has_parent && group->awaiters->via)
        sw_output_format(page->output, " (%s)", group->awaiters->via);
    if (group->depth > DEEPEST_INDENT)
        sw_output_format(page->output, ", %u deep", group->depth);
    sw_output_format(page->output, "%s\n", phase_phrases[group->phase]);
    for (uint32_t i = group->has_parent; i < group->awaiter_count; i++) {
        SW_AUTO_FREE char *other = title_of(page, &page->groups->items[group->awaiters[i].group]);
        sw_output_format(page->output, "%*s%sawaited by: %s (%s)\n", indent + INDENT / 2, "",
                         i ? "also " : "", other, group->awaiters[i].via);
    }
}

static void write_frame(struct page *page, uint32_t index, int indent)
{
    const struct sw_profile *names = page->view->names;
    const struct sw_frame *frame = &names->frames.items[index];
    uint32_t label = sw_labels_frame(&page->labels, names, &page->view->filter, frame);
    sw_output_format(page->output, "%*s%s\n", indent, "", page->labels.items[label].text);
    const char *source = sw_profile_source(names, frame->file, frame->line);
    if (!source || frame->flags & SW_FRAME_LIBRARY || !source[strspn(source, " \t")])
        return;
    SW_AUTO_FREE char *text = sw_text_printable(source + strspn(source, " \t"));
    sw_output_format(page->output, "%*s", indent + INDENT, "");
    sw_style_write(page->view->style, SW_DIM, text, page->output);
    sw_output_text(page->output, "\n");
}

static void write_group(struct page *page, const struct sw_task_group *group)
{
    int indent = INDENT / 2 + INDENT * (int)SW_MIN(group->depth, DEEPEST_INDENT);
    write_heading(page, group, indent);
    indent += INDENT / 2;
    for (uint32_t first = 0, end = 0; first < group->frame_count; first = end) {
        for (; end < group->frame_count && group->frames[end] == group->frames[first]; end++)
            if (end - first < REPEATS_SHOWN)
                write_frame(page, group->frames[end], indent);
        if (end - first > REPEATS_SHOWN)
            sw_output_format(page->output, "%*s[%s more of the same]\n", indent, "",
                             sw_text_number(end - first - REPEATS_SHOWN).text);
    }
    if (group->awaited && !group->frame_count) {
        SW_AUTO_FREE char *type = sw_text_printable(group->awaited);
        sw_output_format(page->output, "%*s[a %s, whose frames cannot be read]\n", indent, "",
                         type);
    }
}

size_t sw_task_groups_write(const struct sw_task_view *view, const struct sw_task_groups *groups,
                            struct sw_output *output)
{
    struct page page = {view, groups, .output = output};
    SW_AUTO_FREE double *in_branch = sw_alloc(groups->count + 1, sizeof *in_branch);
    for (size_t i = groups->count; i-- > 0;) {
        in_branch[i] += groups->items[i].tasks;
        if (groups->items[i].has_parent)
            in_branch[groups->items[i].awaiters->group] += in_branch[i];
    }
    size_t left_out = 0;
    for (size_t i = 0; i < groups->count; i++)
        if (in_branch[i] < view->least_tasks)
            left_out++;
        else
            write_group(&page, &groups->items[i]);
    sw_labels_free(&page.labels);
    return left_out;
}

void sw_task_frames_write_json(const struct sw_profile *names, const uint32_t *frames, size_t count,
                               struct sw_output *output)
{
    sw_output_text(output, "[");
    for (size_t i = count; i-- > 0;) {
        const struct sw_frame *frame = &names->frames.items[frames[i]];
        sw_json_write_text(output,
                           "\n      {\"name\": ", sw_strings_get(&names->strings, frame->name));
        sw_json_write_text(
            output, ", \"filename\": ",
            sw_strings_get(&names->strings, frame->file ? frame->file : frame->library));
        sw_output_format(output, ", \"line\": %d", SW_MAX(frame->line, 0));
        sw_json_write_text(output,
                           ", \"source\": ", sw_profile_source(names, frame->file, frame->line));
        sw_output_text(output, i ? "}," : "}");
    }
    sw_output_text(output, "]");
}

static void write_group_json(const struct sw_task_view *view, const struct sw_task_group *group,
                             struct sw_output *output)
{
    sw_output_format(output, "\n    {\"count\": %.*f, \"names\": [", view->is_average ? 6 : 0,
                     group->tasks);
    for (uint32_t i = 0; i < group->name_count; i++)
        sw_json_write_text(output, i ? ", " : "", group->names[i]);
    sw_json_write_text(output, "], \"state\": ", sw_task_phases[group->phase].name);
    sw_json_write_text(output, ", \"awaiting\": ", group->awaited);
    sw_output_text(output, ", \"awaited_by\": [");
    for (uint32_t i = 0; i < group->awaiter_count; i++) {
        sw_output_format(output, "%s{\"group\": %u", i ? ", " : "", group->awaiters[i].group);
        sw_json_write_text(output, ", \"via\": ", group->awaiters[i].via);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "], \"frames\": ");
    sw_task_frames_write_json(view->names, group->frames, group->frame_count, output);
    sw_output_text(output, "}");
}

void sw_task_groups_write_json(const struct sw_task_view *view, const struct sw_task_groups *groups,
                               struct sw_output *output)
{
    sw_output_text(output, "[");
    for (size_t i = 0; i < groups->count; i++) {
        sw_output_text(output, i ? "," : "");
        write_group_json(view, &groups->items[i], output);
    }
    sw_output_text(output, "]");
}
