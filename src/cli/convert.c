/* stackweave convert: writes a recording in another format. */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "view/summary.h"

static bool check_call(const struct sw_arguments *arguments, struct sw_error *error)
{
    if (arguments->operand_count != 1)
        return sw_fail(error, "convert needs one recording, and got %zu", arguments->operand_count);
    return arguments->values[SW_OPTION_OUTPUT] || sw_fail(error, "say where to write, with -o OUT");
}

static bool check_format(const struct sw_arguments *arguments, const struct sw_format *format,
                         struct sw_error *error)
{
    const char *option = format->is_recording ? sw_options_any_filter(arguments) : NULL;
    return !option || sw_fail(error,
                              "--%s cannot be used when writing %s, which keeps the whole "
                              "recording; give it when you view that",
                              option, format->name);
}

static int run(const struct sw_arguments *arguments)
{
    const char *name = arguments->values[SW_OPTION_OUTPUT];
    const struct sw_format *format = NULL;
    struct sw_filter filter;
    struct sw_error warning, error;
    if (check_call(arguments, &error) && sw_options_filter(arguments, &filter, &error))
        format = sw_format_choose(arguments->values[SW_OPTION_FORMAT], name, &error);
    if (!format || !check_format(arguments, format, &error))
        return sw_say_wrong_call("convert", &error);

    struct sw_destination destination;
    struct sw_profile profile = {0};
    bool converted = sw_destination_open(&destination, name, format, &error) &&
                     sw_destination_spares(&destination, arguments->operands[0], &error) &&
                     sw_input_read(arguments->operands[0], format->detail, &profile, &error);
    if (converted) {
        sw_options_fit(arguments, &profile, &filter, &warning);
        sw_say_warning(&warning);
        converted = sw_destination_write(&destination, &profile, &filter, &error);
    }
    if (converted && !format->is_recording && !sw_profile_samples(&profile, filter.mode))
        sw_say("warning: %s", sw_summary_why_empty(&profile, filter.mode));
    sw_profile_free(&profile);
    sw_destination_close(&destination);
    return converted ? SW_EXIT_SUCCESS : sw_say_failure(&error);
}

const struct sw_command sw_convert_command = {
    .name = "convert",
    .operands = "FILE -o OUT",
    .purpose = "write a recording in another format",
    .details = "Writes a .weave recording in another format. It need not be whole: a killed\n"
               "`record` leaves one beside its output.\n",
    .groups = SW_GROUP_OUTPUT | SW_GROUP_VIEW | SW_GROUP_CONVERT,
    .run = run,
};
