#include "cli/view_options.h"

#include "profile/amount.h"
#include "profile/await_chains.h"

#include <string.h>

/* The agent's has a row of its own, for its other default. */
static const char *named_mode(const char *const *values)
{
    return values[SW_OPTION_MODE] ? values[SW_OPTION_MODE] : values[SW_OPTION_AGENT_MODE];
}

static bool choose_mode(const char *const *values, enum sw_mode *mode, struct sw_error *error)
{
    *mode = values[SW_OPTION_IDLE] ? SW_MODE_WALL : SW_MODE_CPU;
    if (values[SW_OPTION_GIL])
        *mode = SW_MODE_GIL;
    const char *name = named_mode(values);
    if (!name)
        return true;
    enum sw_mode named;
    if (!sw_mode_find(name, &named, error))
        return false;
    if (*mode != SW_MODE_CPU && *mode != named)
        return sw_fail(error, "--mode %s cannot be used with --%s", name,
                       *mode == SW_MODE_GIL ? "gil" : "idle");
    *mode = named;
    return true;
}

static bool choose_weight(const char *name, enum sw_weighting *weight, struct sw_error *error)
{
    for (*weight = SW_WEIGHT_SAMPLES; *weight <= SW_WEIGHT_PEAK; (*weight)++)
        if (!name || strcasecmp(name, sw_weighting_name(*weight)) == 0)
            return true;
    return sw_fail(error, "unknown weight '%s'; the weights are samples, growth and peak", name);
}

bool sw_options_check_weight(const struct sw_filter *filter, const struct sw_format *format,
                             struct sw_error *error)
{
    return filter->weight == SW_WEIGHT_SAMPLES || format->takes_weight ||
           sw_fail(error, "--weight is for pages, flame graphs and folded stacks, and not for %s%s",
                   format->name,
                   format->is_recording ? "; record with --memory, and convert that" : "");
}

bool sw_options_filter(const struct sw_arguments *arguments, struct sw_filter *filter,
                       struct sw_error *error)
{
    const char *const *values = arguments->values;
    *filter = (struct sw_filter){
        .no_native = values[SW_OPTION_NO_NATIVE] != NULL,
        .internals = values[SW_OPTION_INTERNALS] != NULL,
        .full_filenames = values[SW_OPTION_FULL_FILENAMES] != NULL,
        .marks_compiled = values[SW_OPTION_MARK_COMPILED] != NULL,
        .thread_roots = values[SW_OPTION_THREADS] != NULL,
        .process_roots = values[SW_OPTION_SUBPROCESSES] || values[SW_OPTION_PROCESSES],
        .processes_together = values[SW_OPTION_TOGETHER] != NULL,
        .await_chains = values[SW_OPTION_ASYNC] != NULL,
    };
    filter->process_roots &= !filter->processes_together;
    if (values[SW_OPTION_FUNCTION])
        filter->lines = SW_LINES_FIRST;
    if (values[SW_OPTION_NO_LINE_NUMBERS])
        filter->lines = SW_LINES_NONE;
    return sw_options_exclude(arguments, SW_OPTION_PROCESSES, SW_OPTION_TOGETHER, error) &&
           sw_options_exclude(arguments, SW_OPTION_FUNCTION, SW_OPTION_NO_LINE_NUMBERS, error) &&
           sw_options_exclude(arguments, SW_OPTION_NATIVE, SW_OPTION_NO_NATIVE, error) &&
           sw_options_exclude(arguments, SW_OPTION_INTERNALS, SW_OPTION_NO_NATIVE, error) &&
           choose_weight(values[SW_OPTION_WEIGHT], &filter->weight, error) &&
           choose_mode(values, &filter->mode, error);
}

const char *sw_options_any_filter(const struct sw_arguments *arguments)
{
    for (enum sw_option option = 0; option < SW_OPTION_COUNT; option++)
        if (arguments->values[option] && option != SW_OPTION_OUTPUT && option != SW_OPTION_FORMAT &&
            option != SW_OPTION_NO_SOURCE && sw_option_rows[option].groups != SW_GROUP_SELECT)
            return sw_option_rows[option].name;
    return NULL;
}

/* A merged profile may know the states of only some samples. */
static bool lacks_states(const struct sw_profile *profile)
{
    return !sw_profile_knows_states(profile) &&
           sw_profile_samples(profile, SW_MODE_GIL) == sw_profile_samples(profile, SW_MODE_WALL);
}

bool sw_options_name_a_mode(const struct sw_arguments *arguments)
{
    const char *const *values = arguments->values;
    return named_mode(values) || values[SW_OPTION_IDLE] || values[SW_OPTION_GIL];
}

void sw_options_fit(const struct sw_arguments *arguments, const struct sw_profile *profile,
                    struct sw_filter *filter, struct sw_error *warning)
{
    *warning = (struct sw_error){0};
    bool is_partial = profile->mode != SW_MODE_WALL, is_named = sw_options_name_a_mode(arguments);
    if (is_partial && !is_named)
        filter->mode = profile->mode;
    if (is_named && filter->mode != profile->mode && lacks_states(profile))
        sw_fail(warning, "this file does not say what its threads were doing, so every mode counts "
                         "the same samples");
    else if (is_partial && filter->mode != profile->mode)
        sw_fail(warning,
                "this was recorded with --mode %s, so it lacks samples that --mode %s counts; "
                "record without --mode or --gil to keep them all",
                sw_mode_name(profile->mode), sw_mode_name(filter->mode));
    else if ((arguments->values[SW_OPTION_NATIVE] || filter->internals) &&
             !sw_profile_has_frames(profile, SW_FRAME_NATIVE))
        sw_fail(warning, "this was recorded without C frames, so there are none to show");
    else if (filter->await_chains && !sw_profile_has_await_chains(profile))
        sw_fail(warning,
                "this holds no await chains; they need `record --async`, and tasks that wait");
}
