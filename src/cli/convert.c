/* stackweave convert: writes profiles in another format, as one. */
#include "capture/naming/source_lines.h"
#include "cli/choice.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "jitlog/redact.h"
#include "profile/amount.h"
#include "profile/merge.h"
#include "view/summary.h"

static bool check_call(const struct sw_arguments *arguments, struct sw_error *error)
{
    if (!arguments->operand_count)
        return sw_fail(error, "convert needs a profile to read, or several");
    if (!arguments->values[SW_OPTION_OUTPUT])
        return sw_fail(error, "say where to write, with -o OUT");
    return sw_inputs_check(arguments->operands, error);
}

static bool check_format(const struct sw_arguments *arguments, const struct sw_format *format,
                         struct sw_error *error)
{
    const char *option = format->is_recording ? sw_options_any_filter(arguments) : NULL;
    return !option || sw_fail(error,
                              "--%s cannot be used when writing %s, which keeps all that a view "
                              "might show; give it when you view that",
                              option, format->name);
}

/* A file that is passed on must not hold the names and source text that were filtered out. */
static void drop_unused(struct sw_profile *profile)
{
    struct sw_profile used = sw_profile_copy(profile);
    sw_profile_free(profile);
    *profile = used;
}

static bool check_memory(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_error *error)
{
    return filter->weight == SW_WEIGHT_SAMPLES || profile->memory.count ||
           sw_fail(error,
                   "this holds no readings of memory to weigh by; they need `record --memory`");
}

static void warn_if_empty(const struct sw_profile *profile, const struct sw_filter *filter)
{
    if (filter->weight == SW_WEIGHT_SAMPLES && !sw_profile_samples(profile, filter->mode))
        sw_say("warning: %s", sw_summary_why_empty(profile, filter->mode));
    else if (filter->weight != SW_WEIGHT_SAMPLES && !profile->rises.count)
        sw_say("warning: resident memory did not grow");
}

static bool convert(struct sw_choice *choice, const struct sw_destination *destination,
                    struct sw_error *error)
{
    const struct sw_arguments *arguments = choice->arguments;
    const struct sw_format *format = destination->format;
    for (char **input = arguments->operands; *input; input++)
        if (!sw_destination_spares(destination, *input, error))
            return false;
    struct sw_profile profile;
    if (!sw_choice_load(choice, arguments->operands, arguments->operand_count, format->detail,
                        &profile, error))
        return false;
    if (sw_selection_narrows(&choice->selection))
        drop_unused(&profile);
    if (arguments->values[SW_OPTION_NO_SOURCE])
        sw_profile_redact_source(&profile);
    else if (format->shows_source)
        sw_source_lines_from_disk(&profile);
    if (!format->keeps_tasks)
        sw_choice_show_await_chains(choice, &profile);
    bool written = check_memory(&profile, &choice->filter, error) &&
                   sw_destination_write(destination, &profile, &choice->filter, error);
    if (written)
        sw_say_omission(destination);
    if (written && !format->is_recording)
        warn_if_empty(&profile, &choice->filter);
    if (written && format->needs_seconds && profile.spans.count && !sw_profile_period_ns(&profile))
        sw_say("warning: the input does not say how long a sample is, and %s must; its times are "
               "made up, at %d ms a sample",
               format->name, SW_MADE_UP_PERIOD_NS / 1000000);
    sw_profile_free(&profile);
    return written;
}

static int run(const struct sw_arguments *arguments)
{
    const char *name = arguments->values[SW_OPTION_OUTPUT];
    const struct sw_format *format = NULL;
    struct sw_choice choice;
    struct sw_error error;
    if (check_call(arguments, &error) && sw_choice_read(arguments, &choice, &error))
        format = sw_format_choose(arguments->values[SW_OPTION_FORMAT], name, &error);
    if (!format || !check_format(arguments, format, &error) ||
        !sw_options_check_weight(&choice.filter, format, &error))
        return sw_say_wrong_call("convert", &error);

    struct sw_destination destination;
    bool converted = sw_destination_open(&destination, name, format, &error) &&
                     convert(&choice, &destination, &error);
    sw_destination_close(&destination);
    return converted ? SW_EXIT_SUCCESS : sw_say_failure(&error);
}

const struct sw_command sw_convert_command = {
    .name = "convert",
    .operands = "FILE... -o OUT",
    .purpose = "write profiles in another format, or merge them",
    .details = "Writes a profile in another format; several are merged into one. An input's\n"
               "format is told by its content, and `-` is standard input or output.\n\n"
               "  stackweave convert job.weave -o job.html --thread MainThread --from 5\n"
               "  stackweave convert run1.weave run2.prof -o both.pb.gz\n",
    .groups = SW_GROUP_OUTPUT | SW_GROUP_VIEW | SW_GROUP_CONVERT | SW_GROUP_SELECT,
    .run = run,
};
