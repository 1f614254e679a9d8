/* stackweave report: prints a profile as text or JSON. */
#include "view/report.h"
#include "capture/naming/source_lines.h"
#include "cli/choice.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "profile/amount.h"
#include "view/findings.h"
#include "view/memory.h"
#include "view/summary.h"
#include "view/tasks.h"

#include <string.h>
#include <unistd.h>

enum {
    USUAL_INDENT = 2,
    WIDEST_INDENT = 16,
};

struct view {
    const char *name;
    sw_report_writer *text, *json;
    double least_percent;
    bool shows_source, shows_await_chains;
    enum sw_detail detail;
};

static const struct view views[] = {
    {"flat", sw_report_flat, sw_report_flat_json, 0.1, .shows_await_chains = true},
    {"tree", sw_report_tree, sw_report_tree_json, 0.5, .shows_await_chains = true},
    {"lines", sw_report_lines, sw_report_lines_json, 0.5, .shows_source = true,
     .shows_await_chains = true},
    {"threads", sw_report_threads, sw_report_threads_json, .least_percent = 1},
    {"tasks", sw_report_tasks, sw_report_tasks_json, .least_percent = 5},
    {"memory", sw_report_memory, sw_report_memory_json, 1, .shows_source = true,
     .detail = SW_DETAIL_TIMES},
};

static const struct view *choose_view(const struct sw_arguments *arguments, struct sw_error *error)
{
    if (arguments->operand_count < 1 || arguments->operand_count > 2) {
        sw_fail(error, "report needs a recording, and at most one view");
        return NULL;
    }
    const char *name = arguments->operands[1];
    for (size_t i = 0; i < SW_COUNT(views); i++)
        if (!name || strcmp(name, views[i].name) == 0)
            return &views[i];
    sw_fail(error, "unknown view '%s'; the views are flat, tree, lines, threads, tasks and memory",
            name);
    return NULL;
}

static bool read_depth(const char *text, const struct view *view, struct sw_report *report,
                       struct sw_error *error)
{
    uint64_t depth;
    if (!sw_options_whole_number(text, UINT64_MAX, &depth) || !depth)
        return sw_fail(error, "--depth needs a whole number from 1 up, not '%s'", text);
    report->deepest = SW_MIN(depth, UINT32_MAX);
    return view->text == sw_report_tree || sw_fail(error, "--depth is for the tree view");
}

static bool read_indent(const char *text, const struct view *view, struct sw_report *report,
                        struct sw_error *error)
{
    uint64_t spaces;
    if (!sw_options_whole_number(text, WIDEST_INDENT, &spaces))
        return sw_fail(error, "--indent needs a whole number from 0 to %d, not '%s'", WIDEST_INDENT,
                       text);
    report->indent = (int)spaces;
    return view->text == sw_report_tree || sw_fail(error, "--indent is for the tree view");
}

static bool read_sort(const char *text, const struct view *view, struct sw_report *report,
                      struct sw_error *error)
{
    report->by_total = strcasecmp(text, "total") == 0;
    if (!report->by_total && strcasecmp(text, "self") != 0)
        return sw_fail(error, "--sort needs self or total, not '%s'", text);
    return view->text == sw_report_flat || sw_fail(error, "--sort is for the flat view");
}

static bool read_rows(const struct sw_arguments *arguments, const struct view *view,
                      struct sw_report *report, struct sw_error *error)
{
    const char *depth = arguments->values[SW_OPTION_DEPTH];
    const char *sort = arguments->values[SW_OPTION_SORT];
    const char *indent = arguments->values[SW_OPTION_INDENT];
    report->least_percent = view->least_percent;
    report->indent = USUAL_INDENT;
    return sw_options_exclude(arguments, SW_OPTION_MIN_PERCENT, SW_OPTION_JSON, error) &&
           sw_options_exclude(arguments, SW_OPTION_DEPTH, SW_OPTION_JSON, error) &&
           sw_options_exclude(arguments, SW_OPTION_INDENT, SW_OPTION_JSON, error) &&
           (!indent || read_indent(indent, view, report, error)) &&
           sw_options_least_percent(arguments, &report->least_percent, error) &&
           (!depth || read_depth(depth, view, report, error)) &&
           (!sort || read_sort(sort, view, report, error));
}

/* In a short recording, half a percent is one sample, and every line of every import has one. */
static double least_percent_of_lines(const struct sw_report *report)
{
    enum {
        LEAST_SAMPLES = 5,
        MOST_PERCENT = 5,
    };
    uint64_t samples = sw_profile_samples(report->profile, report->filter.mode);
    uint64_t percent = 100 * LEAST_SAMPLES / SW_MAX(samples, 1);
    return SW_MAX(report->least_percent, (double)SW_MIN(percent, MOST_PERCENT));
}

static void write_report(const struct view *view, const struct sw_choice *choice,
                         struct sw_report report, struct sw_profile *profile,
                         struct sw_output *output)
{
    bool as_json = choice->arguments->values[SW_OPTION_JSON];
    report.profile = profile;
    report.filter = choice->filter;
    if (view->text == sw_report_lines && !choice->arguments->values[SW_OPTION_MIN_PERCENT])
        report.least_percent = least_percent_of_lines(&report);
    if (view->shows_source)
        sw_source_lines_from_disk(profile);
    if (as_json) {
        struct sw_findings findings = sw_findings_of_profile(profile, &report.filter);
        sw_output_text(output, "{\"findings\": ");
        sw_findings_write_json(&findings, output);
        sw_output_text(output, ",\n");
        sw_findings_free(&findings);
    } else {
        sw_summary_write(profile, &report.filter, report.style, output);
    }
    if (view->shows_await_chains)
        sw_choice_show_await_chains(choice, profile);
    (as_json ? view->json : view->text)(&report, output);
    sw_output_text(output, as_json ? "}\n" : "");
}

static int run(const struct sw_arguments *arguments)
{
    struct sw_report report = {.style = sw_style_for(STDOUT_FILENO)};
    struct sw_choice choice;
    struct sw_error error;
    const struct view *view = choose_view(arguments, &error);
    if (!view || !sw_choice_read(arguments, &choice, &error) ||
        !read_rows(arguments, view, &report, &error))
        return sw_say_wrong_call("report", &error);
    struct sw_profile profile;
    if (!sw_choice_load(&choice, arguments->operands, 1, view->detail, &profile, &error))
        return sw_say_failure(&error);
    struct sw_output output = {.fd = STDOUT_FILENO};
    write_report(view, &choice, report, &profile, &output);
    sw_profile_free(&profile);
    return sw_finish_output(&output);
}

const struct sw_command sw_report_command = {
    .name = "report",
    .operands = "FILE [flat|tree|lines|threads|tasks|memory]",
    .words = "flat tree lines threads tasks memory",
    .words_follow_file = true,
    .purpose = "print where a profile's time went",
    .details =
        "Prints what stands out in a recording or another tool's profile, and then a view:\n\n"
        "  flat     functions (the default)\n"
        "  tree     callers above their callees\n"
        "  lines    source lines, and the C functions under them\n"
        "  threads  each thread's use of the GIL, and who kept whom waiting\n"
        "  tasks    where asyncio tasks wait, and the steps that keep their loop\n"
        "  memory   resident memory over time, and where it grew\n",
    .groups = SW_GROUP_VIEW | SW_GROUP_SELECT | SW_GROUP_REPORT,
    .run = run,
};
