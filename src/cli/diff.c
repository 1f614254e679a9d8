/* stackweave diff: says what changed between two profiles. */
#include "view/diff.h"
#include "base/text.h"
#include "cli/choice.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "profile/amount.h"

#include <string.h>
#include <unistd.h>

static const struct output_kind {
    const char *name, *extension;
    void (*write)(const struct sw_diff_view *, struct sw_output *);
} output_kinds[] = {
    {"html", ".html", sw_diff_write_page},       {"html", ".htm", sw_diff_write_page},
    {"flamegraph", ".svg", sw_diff_write_graph}, {"json", ".json", sw_diff_write_json},
    {"text", ".txt", sw_diff_write_text},
};

struct comparison {
    struct sw_choice choice;
    const char *output; /* besides standard output, or NULL */
    const struct output_kind *output_kind, *printed_kind;
    double most_points; /* below 0 for no limit */
    struct sw_destination destination;
    const char *names[SW_SIDE_COUNT];
    struct sw_profile profiles[SW_SIDE_COUNT];
    struct sw_diff_view view;
};

/* By `format`, or else by the extension of `path`, which may be a format's name too. */
static const struct output_kind *choose_kind(const char *format, const char *path,
                                             struct sw_error *error)
{
    const char *dot = format ? NULL : strrchr(path, '.'), *wanted = dot ? dot + 1 : format;
    for (size_t i = 0; wanted && i < SW_COUNT(output_kinds); i++)
        if (strcasecmp(wanted, output_kinds[i].name) == 0 ||
            (dot && strcasecmp(dot, output_kinds[i].extension) == 0))
            return &output_kinds[i];
    if (format)
        sw_fail(error, "unknown format '%.200s'; diff writes html, flamegraph, json or text",
                format);
    else
        sw_fail(error,
                "cannot tell what to write from the name '%.400s'; end it in .html for a "
                "page, .svg for a flame graph, .json or .txt, or choose with -f",
                path);
    return NULL;
}

static bool read_output(const struct sw_arguments *arguments, struct comparison *comparison,
                        struct sw_error *error)
{
    const char *path = arguments->values[SW_OPTION_DIFF_OUTPUT];
    const char *format = arguments->values[SW_OPTION_DIFF_FORMAT];
    const char *usual = arguments->values[SW_OPTION_JSON] ? "json" : "text";
    if (!path || sw_output_is_standard(path)) {
        comparison->printed_kind = choose_kind(format ? format : usual, NULL, error);
        return comparison->printed_kind &&
               sw_options_exclude(arguments, SW_OPTION_DIFF_FORMAT, SW_OPTION_JSON, error);
    }
    comparison->output = path;
    comparison->printed_kind = choose_kind(usual, NULL, error);
    comparison->output_kind = choose_kind(format, path, error);
    return comparison->output_kind != NULL;
}

static bool read_limit(const char *text, double *points, struct sw_error *error)
{
    *points = -1;
    return !text || sw_options_number(text, 100, points) ||
           sw_fail(error, "--fail-above needs percentage points from 0 to 100, not '%s'", text);
}

static bool read_call(const struct sw_arguments *arguments, struct comparison *comparison,
                      struct sw_error *error)
{
    if (arguments->operand_count != SW_SIDE_COUNT)
        return sw_fail(error, "diff needs two profiles, the old and the new, and got %zu",
                       arguments->operand_count);
    return sw_inputs_check(arguments->operands, error) &&
           read_output(arguments, comparison, error) &&
           read_limit(arguments->values[SW_OPTION_FAIL_ABOVE], &comparison->most_points, error) &&
           sw_choice_read(arguments, &comparison->choice, error);
}

/* What only one side recorded would all seem to have appeared. */
static void hide_lone_native_frames(struct comparison *comparison)
{
    const struct sw_profile *profiles = comparison->profiles;
    struct sw_filter *filter = &comparison->choice.filter;
    if (filter->no_native || filter->internals ||
        comparison->choice.arguments->values[SW_OPTION_NATIVE])
        return;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        if (sw_profile_has_frames(&profiles[side], SW_FRAME_NATIVE) ||
            !sw_profile_has_frames(&profiles[!side], SW_FRAME_NATIVE) ||
            !sw_profile_has_frames(&profiles[!side], SW_FRAME_PYTHON) ||
            !profiles[side].spans.count)
            continue;
        filter->no_native = true;
        sw_say("warning: %s has no C frames, so Python frames alone are compared",
               comparison->names[side]);
    }
}

/* Sleep that one side counts and the other leaves out would seem a change. */
static bool may_count_more(const struct sw_profile *one, const struct sw_profile *other,
                           enum sw_mode mode)
{
    return one->mode == SW_MODE_WALL && one->spans.count && !sw_profile_knows_states(one) &&
           (other->mode != SW_MODE_WALL ||
            sw_profile_samples(other, mode) < sw_profile_samples(other, SW_MODE_WALL));
}

static void fit_filter(struct comparison *comparison)
{
    const struct sw_profile *profiles = comparison->profiles;
    struct sw_choice *choice = &comparison->choice;
    enum sw_mode recorded =
        sw_mode_narrower(profiles[SW_SIDE_OLD].mode, profiles[SW_SIDE_NEW].mode);
    if (recorded != SW_MODE_WALL && !sw_options_name_a_mode(choice->arguments))
        choice->filter.mode = recorded;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        struct sw_filter fitted = choice->filter;
        struct sw_error warning;
        sw_options_fit(choice->arguments, &profiles[side], &fitted, &warning);
        if (!warning.message[0] &&
            may_count_more(&profiles[side], &profiles[!side], choice->filter.mode))
            sw_fail(&warning,
                    "if it has samples of sleeping threads, they count, and those of %s do not",
                    comparison->names[!side]);
        if (warning.message[0])
            sw_say("warning: %s: %s", comparison->names[side], warning.message);
    }
    hide_lone_native_frames(comparison);
}

/* A comparison with nothing must not pass for one that found no change. */
static bool check_samples(const struct comparison *comparison, enum sw_side side,
                          struct sw_error *error)
{
    const struct sw_profile *profile = &comparison->profiles[side];
    const struct sw_choice *choice = &comparison->choice;
    const char *name = comparison->names[side];
    if (sw_choice_samples(choice, profile, choice->filter.mode))
        return true;
    if (sw_profile_samples(profile, SW_MODE_WALL))
        return sw_fail(error, "%s has no sample that --mode %s counts; try --idle", name,
                       sw_mode_name(choice->filter.mode));
    if (sw_selection_narrows(&choice->selection))
        return sw_fail(error, "the filters leave no sample of %s, so it has no shares to compare",
                       name);
    return sw_fail(error, "%s has no samples to compare", name);
}

static bool load(struct comparison *comparison, struct sw_error *error)
{
    static const struct sw_format one_file = {0};
    char **paths = comparison->choice.arguments->operands;
    struct sw_destination *destination = &comparison->destination;
    if (comparison->output &&
        !(sw_destination_open(destination, comparison->output, &one_file, error) &&
          sw_destination_spares(destination, paths[SW_SIDE_OLD], error) &&
          sw_destination_spares(destination, paths[SW_SIDE_NEW], error)))
        return false;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        comparison->names[side] = sw_input_name(paths[side]);
        if (!sw_input_read(paths[side], SW_DETAIL_TIMES, &comparison->profiles[side], error))
            return false;
    }
    fit_filter(comparison);
    return sw_choice_narrow(&comparison->choice, comparison->profiles, comparison->names,
                            SW_SIDE_COUNT, error) &&
           check_samples(comparison, SW_SIDE_OLD, error) &&
           check_samples(comparison, SW_SIDE_NEW, error);
}

struct growth {
    const struct sw_label *label;
    const struct sw_change *change;
    const char *measure;
};

/* A function's own time comes first, as it points at the cause and its callers' totals do not. */
static struct growth find_growth(const struct sw_diff *diff, enum sw_verdict verdict,
                                 double most_points)
{
    struct growth largest = {0};
    for (int with_callees = 0; with_callees < 2 && !largest.label; with_callees++) {
        SW_VECTOR_EACH (function, &diff->functions) {
            const struct sw_change *change = with_callees ? &function->total : &function->self;
            if (change->verdict == verdict &&
                change->points > (largest.label ? largest.change->points : most_points))
                largest =
                    (struct growth){function->label, change,
                                    with_callees ? "with its callees" : "without its callees"};
        }
    }
    return largest;
}

static bool keeps_limit(const struct sw_diff *diff, double most_points)
{
    /* So that rounding does not take a change of exactly the limit above it. */
    double limit = most_points + 1e-9;
    struct growth real = find_growth(diff, SW_VERDICT_GREW, limit);
    struct growth unsure = find_growth(diff, SW_VERDICT_NOISE, limit);
    struct growth displaced = find_growth(diff, SW_VERDICT_DISPLACED, limit);
    if (real.label)
        sw_say("%s grew by %.2f points %s, which is above the limit of %g", real.label->text,
               real.change->points, real.measure, most_points);
    else if (unsure.label)
        sw_say("warning: %s grew by %.2f points %s, but noise explains up to %.2f\n"
               "Record for longer, or at a higher rate, to hold a limit of %g.",
               unsure.label->text, unsure.change->points, unsure.measure,
               unsure.change->noise_points, most_points);
    if (!real.label && displaced.label)
        sw_say("warning: %s gained %.2f points %s, but passes, as it took no longer\n"
               "That holds only if both recordings are of the same amount of work.",
               displaced.label->text, displaced.change->points, displaced.measure);
    return !real.label;
}

static void write_file(const void *context, struct sw_output *output)
{
    const struct comparison *comparison = context;
    comparison->output_kind->write(&comparison->view, output);
}

static int compare(struct comparison *comparison)
{
    const struct sw_choice *choice = &comparison->choice;
    struct sw_diff diff = sw_diff_build(comparison->profiles, &choice->filter);
    SW_AUTO_FREE char *old = sw_text_printable(comparison->names[SW_SIDE_OLD]);
    SW_AUTO_FREE char *new = sw_text_printable(comparison->names[SW_SIDE_NEW]);
    comparison->view = (struct sw_diff_view){&diff, {old, new}, .mode = choice->filter.mode};
    struct sw_error error;
    bool written = !comparison->output || sw_destination_write_with(&comparison->destination,
                                                                    write_file, comparison, &error);

    comparison->view.style = sw_style_for(STDOUT_FILENO);
    struct sw_output output = {.fd = STDOUT_FILENO};
    comparison->printed_kind->write(&comparison->view, &output);
    int status = sw_finish_output(&output);
    if (!written)
        status = sw_say_failure(&error);
    if (comparison->most_points >= 0 && !keeps_limit(&diff, comparison->most_points))
        status = SW_EXIT_FAILURE;
    sw_diff_free(&diff);
    return status;
}

static int run(const struct sw_arguments *arguments)
{
    struct comparison comparison = {.choice.arguments = arguments, .destination.place.fd = -1};
    struct sw_error error;
    if (!read_call(arguments, &comparison, &error))
        return sw_say_wrong_call("diff", &error);
    int status = load(&comparison, &error) ? compare(&comparison) : sw_say_failure(&error);
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++)
        sw_profile_free(&comparison.profiles[side]);
    sw_destination_close(&comparison.destination);
    return status;
}

const struct sw_command sw_diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .purpose = "say what changed between two profiles",
    .details = "Compares two profiles of any formats and rates, function by function, in shares\n"
               "and in seconds. A change counts only if it is beyond sampling noise.\n\n"
               "  stackweave diff before.weave after.weave -o change.html\n"
               "  stackweave diff main.weave branch.weave --fail-above 5\n",
    .groups = SW_GROUP_DIFF | SW_GROUP_VIEW | SW_GROUP_SELECT,
    .run = run,
};
