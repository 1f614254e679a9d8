/* stackweave report: prints a recording as text or JSON. */
#include "view/report.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"

#include <string.h>
#include <unistd.h>

struct view {
    const char *name;
    void (*text)(const struct sw_profile *, const struct sw_filter *, struct sw_style,
                 struct sw_output *);
    void (*json)(const struct sw_profile *, const struct sw_filter *, struct sw_output *);
};

static const struct view views[] = {
    {"flat", sw_report_flat, sw_report_flat_json},
    {"tree", sw_report_tree, sw_report_tree_json},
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
    sw_fail(error, "unknown view '%s'; the views are flat and tree", name);
    return NULL;
}

static int run(const struct sw_arguments *arguments)
{
    struct sw_filter filter;
    struct sw_error error;
    const struct view *view = choose_view(arguments, &error);
    if (!view || !sw_options_filter(arguments, &filter, &error))
        return sw_say_wrong_call("report", &error);
    struct sw_profile profile = {0};
    if (!sw_input_read(arguments->operands[0], SW_DETAIL_TOTALS, &profile, &error))
        return sw_say_failure(&error);
    struct sw_error warning;
    sw_options_fit(arguments, &profile, &filter, &warning);
    sw_say_warning(&warning);

    filter.lines = SW_LINES_FIRST;
    struct sw_output output = {.fd = STDOUT_FILENO};
    if (arguments->values[SW_OPTION_JSON])
        view->json(&profile, &filter, &output);
    else
        view->text(&profile, &filter, sw_style_for(STDOUT_FILENO), &output);
    sw_profile_free(&profile);
    return sw_finish_output(&output);
}

const struct sw_command sw_report_command = {
    .name = "report",
    .operands = "FILE [flat|tree]",
    .purpose = "print where a recording's time went",
    .details = "Prints where the time in a .weave recording went: by function (flat, the default)\n"
               "or by caller (tree).\n",
    .groups = SW_GROUP_VIEW | SW_GROUP_REPORT,
    .run = run,
};
