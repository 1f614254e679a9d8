#include "cli/choice.h"

#include "base/text.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "profile/await_chains.h"
#include "profile/merge.h"
#include "profile/pattern.h"
#include "view/inventory.h"

#include <string.h>

#define LONGEST_TIME_S 1e9

static const struct criterion {
    enum sw_option option;
    bool is_needed; /* without a match, nothing would be left */
    const char *noun;
    char *(*list)(const struct sw_profile *, const struct sw_filter *, const char *missed);
} criteria[SW_CRITERION_COUNT] = {
    [SW_BY_PROCESS] = {SW_OPTION_PROCESS, true, "process", sw_inventory_of_processes},
    [SW_BY_THREAD] = {SW_OPTION_THREAD, true, "thread", sw_inventory_of_threads},
    [SW_BY_FOCUS] = {SW_OPTION_FOCUS, true, "frame", sw_inventory_of_functions},
    [SW_BY_IGNORE] = {SW_OPTION_IGNORE, false, "frame", sw_inventory_of_functions},
    [SW_BY_SHOW] = {SW_OPTION_SHOW, true, "frame", sw_inventory_of_functions},
    [SW_BY_HIDE] = {SW_OPTION_HIDE, false, "frame", sw_inventory_of_functions},
};

static bool read_time(const struct sw_arguments *arguments, enum sw_option option,
                      uint64_t *time_ns, struct sw_error *error)
{
    const char *text = arguments->values[option];
    if (!text)
        return true;
    double seconds;
    if (!sw_options_number(text, LONGEST_TIME_S, &seconds))
        return sw_fail(error, "--%s needs the seconds since the recording began, not '%s'",
                       sw_option_name(option), text);
    *time_ns = (uint64_t)(seconds * 1e9 + 0.5);
    return true;
}

bool sw_choice_read(const struct sw_arguments *arguments, struct sw_choice *choice,
                    struct sw_error *error)
{
    _Static_assert((int)SW_MOST_REPEATS <= (int)SW_MOST_TERMS, "every repeat may be a term");
    *choice = (struct sw_choice){.arguments = arguments};
    struct sw_selection *selection = &choice->selection;
    selection->fold_libraries = arguments->values[SW_OPTION_FOLD_LIBRARIES] != NULL;
    for (size_t i = 0; i < arguments->repeat_count; i++)
        for (enum sw_criterion criterion = 0; criterion < SW_CRITERION_COUNT; criterion++)
            if (arguments->repeats[i].option == criteria[criterion].option)
                selection->terms[selection->term_count++] =
                    (struct sw_term){.criterion = criterion, .text = arguments->repeats[i].value};
    if (!sw_options_filter(arguments, &choice->filter, error) ||
        !read_time(arguments, SW_OPTION_FROM, &selection->from_ns, error) ||
        !read_time(arguments, SW_OPTION_TO, &selection->to_ns, error))
        return false;
    return !arguments->values[SW_OPTION_TO] || selection->to_ns > selection->from_ns ||
           sw_fail(error, "--to must be later than %s",
                   arguments->values[SW_OPTION_FROM] ? "--from" : "0");
}

enum sw_detail sw_choice_detail(const struct sw_choice *choice, enum sw_detail wanted)
{
    return sw_selection_has_range(&choice->selection) ? SW_DETAIL_TIMES : wanted;
}

static void describe_miss(const struct sw_term *term, const char *inventory, struct sw_error *miss)
{
    const struct criterion *criterion = &criteria[term->criterion];
    struct sw_pattern pattern;
    sw_pattern_compile(&pattern, term->text);
    sw_fail(miss, "--%s '%.100s' matches no %s%s%s%s\n%s", sw_option_name(criterion->option),
            term->text, criterion->noun,
            *pattern.fault ? " as text, and is no regular expression (" : "", pattern.fault,
            *pattern.fault ? ")" : "", inventory);
    sw_pattern_free(&pattern);
}

static size_t count_terms(const struct sw_selection *selection, enum sw_criterion which,
                          bool only_matched)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->term_count; i++)
        count += selection->terms[i].criterion == which &&
                 (selection->terms[i].matched || !only_matched);
    return count;
}

/* Warns of each term that matched nothing, or fails if nothing would be left. */
static bool check_matches(const struct sw_choice *choice, enum sw_criterion which,
                          const struct sw_profile *profile, struct sw_error *error)
{
    const struct sw_selection *selection = &choice->selection;
    for (size_t i = 0; i < selection->term_count; i++) {
        const struct sw_term *term = &selection->terms[i];
        if (term->criterion != which || term->matched)
            continue;
        SW_AUTO_FREE char *inventory = criteria[which].list(profile, &choice->filter, term->text);
        describe_miss(term, inventory, error);
        if (criteria[which].is_needed && !count_terms(selection, which, true))
            return false;
        sw_say_warning(error);
    }
    return true;
}

static bool apply(struct sw_choice *choice, enum sw_criterion which, struct sw_profile *profiles,
                  size_t count, struct sw_error *error)
{
    if (!count_terms(&choice->selection, which, false))
        return true;
    SW_AUTO_FREE bool **matches = sw_alloc(count, sizeof *matches);
    for (size_t i = 0; i < count; i++)
        matches[i] = sw_selection_match(&choice->selection, which, &profiles[i], &choice->filter);
    bool matched = check_matches(choice, which, &profiles[count - 1], error);
    for (size_t i = 0; i < count; i++) {
        if (matched)
            sw_profile_select(&profiles[i], &choice->filter, which, matches[i]);
        free(matches[i]);
    }
    return matched;
}

static bool fail_for(const char *name, const struct sw_error *cause, struct sw_error *error)
{
    return sw_fail(error, "%s: %s", name, cause->message);
}

uint64_t sw_choice_samples(const struct sw_choice *choice, const struct sw_profile *profile,
                           enum sw_mode mode)
{
    uint64_t samples = sw_profile_samples(profile, mode);
    SW_VECTOR_EACH (span, &profile->task_spans)
        if (choice->filter.await_chains && span->state == SW_ASYNC_WAITING)
            samples += span->count;
    return samples;
}

static bool check_remains(const struct sw_choice *choice, const struct sw_profile *profiles,
                          size_t count, struct sw_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (sw_choice_samples(choice, &profiles[i], SW_MODE_WALL))
            return true;
    for (size_t i = 0; i < count; i++)
        if (sw_profile_has_await_chains(&profiles[i]))
            return sw_fail(error, "the filters leave only waiting tasks; add --async to see them");
    return sw_fail(error, "the filters leave no sample");
}

static bool narrow(struct sw_choice *choice, struct sw_profile *profiles, const char *const *names,
                   size_t count, struct sw_error *error)
{
    const struct sw_selection *selection = &choice->selection;
    struct sw_error cause;
    for (size_t i = 0; sw_selection_has_range(selection) && i < count; i++)
        if (!sw_profile_clip(&profiles[i], selection, &cause))
            return fail_for(names[i], &cause, error);
    for (enum sw_criterion which = 0; which < SW_CRITERION_COUNT; which++)
        if (!check_remains(choice, profiles, count, error) ||
            !apply(choice, which, profiles, count, error))
            return false;
    for (size_t i = 0; selection->fold_libraries && i < count; i++)
        if (!sw_profile_fold_libraries(&profiles[i], &choice->filter, &cause))
            return fail_for(names[i], &cause, error);
    return true;
}

bool sw_choice_narrow(struct sw_choice *choice, struct sw_profile *profiles,
                      const char *const *names, size_t count, struct sw_error *error)
{
    if (!sw_selection_narrows(&choice->selection))
        return true;
    SW_AUTO_FREE uint64_t *before = sw_alloc(count, sizeof *before);
    for (size_t i = 0; i < count; i++)
        before[i] = sw_choice_samples(choice, &profiles[i], choice->filter.mode);
    if (!narrow(choice, profiles, names, count, error))
        return false;
    /* Views give shares of what is left, and cannot tell how little that is. */
    for (size_t i = 0; i < count; i++) {
        uint64_t left = sw_choice_samples(choice, &profiles[i], choice->filter.mode);
        if (left != before[i])
            sw_say("%s: the filters keep %s of %s samples (%.1f%%)", names[i],
                   sw_text_number(left).text, sw_text_number(before[i]).text,
                   sw_percent(left, before[i]));
    }
    return true;
}

static void say_remarks(const struct sw_merge_remarks *remarks, const struct sw_profile *merged,
                        enum sw_detail detail)
{
    if (remarks->scaled)
        sw_say("warning: the inputs have different rates; counts are scaled to %u Hz, so that "
               "equal times weigh the same",
               merged->rate_hz);
    if (remarks->unweighed)
        sw_say("warning: not every input says how long a sample is; counts are added as they are, "
               "and the result has no seconds");
    if (remarks->narrowed)
        sw_say("warning: the inputs were recorded in different modes; only --mode %s counts them "
               "all alike",
               sw_mode_name(merged->mode));
    if (remarks->untimed && detail == SW_DETAIL_TIMES)
        sw_say("warning: not every input says when its samples were taken, so the result does not");
    if (remarks->old_pid)
        sw_say("warning: several processes have the id %d; to tell them apart, the second is %d",
               remarks->old_pid, remarks->new_pid);
}

static bool read_merged(struct sw_choice *choice, char *const *paths, size_t count,
                        enum sw_detail detail, struct sw_profile *profile, struct sw_error *error)
{
    SW_AUTO_FREE struct sw_profile *parts = sw_alloc(count, sizeof *parts);
    bool read = true;
    for (size_t i = 0; read && i < count; i++)
        read = sw_input_read(paths[i], detail, &parts[i], error);
    if (read) {
        struct sw_merge_remarks remarks;
        *profile = sw_profile_merge(parts, count, &remarks);
        say_remarks(&remarks, profile, detail);
    }
    for (size_t i = 0; i < count; i++)
        sw_profile_free(&parts[i]);
    /* Runs are merged to be added up, and no two have the same ids. */
    choice->filter.processes_together = true;
    return read;
}

bool sw_choice_load(struct sw_choice *choice, char *const *paths, size_t count,
                    enum sw_detail detail, struct sw_profile *profile, struct sw_error *error)
{
    detail = sw_choice_detail(choice, detail);
    *profile = (struct sw_profile){0};
    if (count == 1 ? !sw_input_read(paths[0], detail, profile, error)
                   : !read_merged(choice, paths, count, detail, profile, error))
        return false;
    struct sw_error warning;
    sw_options_fit(choice->arguments, profile, &choice->filter, &warning);
    sw_say_warning(&warning);
    const char *name = count == 1 ? sw_input_name(paths[0]) : "the merged profile";
    if (sw_choice_narrow(choice, profile, &name, 1, error))
        return true;
    sw_profile_free(profile);
    return false;
}

void sw_choice_show_await_chains(const struct sw_choice *choice, struct sw_profile *profile)
{
    if (choice->filter.await_chains)
        sw_profile_show_await_chains(profile);
}
