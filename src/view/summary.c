#include "view/summary.h"

#include "base/text.h"
#include "profile/hot_paths.h"

#include <string.h>

enum {
    LONGEST_CALLEE = 48, /* bytes; C++ names run to thousands */
    WIDEST_COLUMN = 92,
    RATE_MET_PERCENT = 90,
    TICKS_TO_JUDGE_RATE = 100,
    MOSTLY_ASLEEP_PERCENT = 50,
};

static char *describe_line(const struct sw_label *line)
{
    if (line->origin == SW_ORIGIN_MARKER || !sw_label_has_symbol(line))
        return sw_copy_text(line->brief);
    if (line->line)
        return sw_format_text("%s:%d %s", line->file, line->line, line->name);
    return sw_format_text("%s%s%s", line->file, *line->file ? " " : "", line->name);
}

/* Empties the brackets of C++ and Rust templates, which bury the function's own name. */
static char *describe_callee(const struct sw_label *callee)
{
    if (sw_label_is_anonymous(callee))
        return sw_format_text("%s (%s)", callee->name, callee->file);
    char *name = sw_copy_text(callee->brief), *end = name;
    if (strstr(name, "operator"))
        return name;
    int depth = 0;
    for (const char *at = callee->brief; *at; at++) {
        depth -= depth && *at == '>';
        if (!depth)
            *end++ = *at;
        depth += *at == '<' && at > callee->brief;
    }
    *end = 0;
    return name;
}

static char *append_callee(char *row, const struct sw_label *callee, struct sw_style style)
{
    SW_AUTO_FREE char *old = row;
    SW_AUTO_FREE char *name = describe_callee(callee);
    int length = (int)strnlen(name, LONGEST_CALLEE);
    while ((name[length] & 0xc0) == 0x80)
        length--;
    return sw_format_text("%s %s %.*s%s", old, style.unicode ? "→" : "->", length, name,
                          name[length] ? "..." : "");
}

static char *describe_path(const struct sw_hot_path *path, struct sw_style style)
{
    SW_AUTO_FREE char *line = describe_line(path->line);
    char *row = sw_format_text("%s%s", line, path->is_rest ? " (the rest)" : "");
    for (size_t i = 0; i < SW_COUNT(path->callees) && path->callees[i]; i++)
        row = append_callee(row, path->callees[i], style);
    return row;
}

static void write_paths(const struct sw_hot_paths *hot, struct sw_style style,
                        struct sw_output *output)
{
    size_t width = 0;
    SW_VECTOR_EACH (path, &hot->paths) {
        SW_AUTO_FREE char *row = describe_path(path, style);
        if (sw_text_length(row) <= WIDEST_COLUMN)
            width = SW_MAX(width, sw_text_length(row));
    }
    SW_VECTOR_EACH (path, &hot->paths) {
        SW_AUTO_FREE char *row = describe_path(path, style);
        SW_AUTO_FREE char *share =
            sw_format_text("%2.0f%%", sw_percent(path->samples, hot->samples));
        int padding = (int)(width - SW_MIN(width, sw_text_length(row)));
        sw_output_format(output, "  %s%*s  ", row, padding, "");
        sw_style_write(style, SW_BOLD, share, output);
        sw_output_text(output, "\n");
    }
}

static double achieved_rate_hz(const struct sw_counters *counters)
{
    return counters->elapsed_ns ? (double)counters->ticks * 1e9 / (double)counters->elapsed_ns : 0;
}

static const char *first_runtime(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (process, &profile->processes)
        if (process->runtime)
            return sw_strings_get(&profile->strings, process->runtime);
    return "";
}

char *sw_summary_counts(const struct sw_profile *profile, enum sw_mode mode)
{
    static const char *const counted[] = {[SW_MODE_CPU] = "running threads",
                                          [SW_MODE_WALL] = "all threads",
                                          [SW_MODE_GIL] = "the GIL's holder"};
    uint64_t samples = sw_profile_samples(profile, mode);
    double seconds = (double)profile->counters.elapsed_ns / 1e9;
    const char *runtime = first_runtime(profile);
    SW_AUTO_FREE char *text = sw_format_text(
        "%s sample%s of %s in %.*f s at %.0f Hz (asked %u)%s%s%s%s", sw_text_number(samples).text,
        samples == 1 ? "" : "s", counted[mode], seconds < 10 ? 2 : 1, seconds,
        achieved_rate_hz(&profile->counters), profile->rate_hz, profile->engine ? "; engine " : "",
        sw_strings_get(&profile->strings, profile->engine), *runtime ? "; " : "", runtime);
    return sw_text_printable(text);
}

const char *sw_summary_why_empty(const struct sw_profile *profile, enum sw_mode mode)
{
    if (!sw_profile_samples(profile, SW_MODE_WALL))
        return "No samples were recorded. Record for longer, raise --rate, or use --idle if the "
               "program sleeps.";
    if (mode == SW_MODE_GIL)
        return "No thread held the GIL in any sample. Use --idle, without --gil, to see them all.";
    return "No thread was running in any sample. Use --idle to see where they waited.";
}

static void write_faults(const struct sw_counters *counters, struct sw_output *output)
{
    const struct {
        uint64_t count;
        const char *name;
    } faults[] = {
        {counters->late, "late"},
        {counters->lost, "lost"},
        {counters->torn, "torn and dropped"},
        {counters->gaps, "with a gap in the C stack"},
    };
    bool any = false;
    for (size_t i = 0; i < SW_COUNT(faults); i++) {
        if (faults[i].count)
            sw_output_format(output, "%s%s %s", any ? ", " : "",
                             sw_text_number(faults[i].count).text, faults[i].name);
        any |= faults[i].count != 0;
    }
    if (any)
        sw_output_text(output, "\n");
}

static void write_remarks(const struct sw_profile *profile, enum sw_mode mode, uint64_t samples,
                          struct sw_output *output)
{
    const struct sw_counters *counters = &profile->counters;
    double asked_ticks = (double)counters->elapsed_ns / 1e9 * profile->rate_hz;
    if (asked_ticks >= TICKS_TO_JUDGE_RATE &&
        (double)counters->ticks * 100 < asked_ticks * RATE_MET_PERCENT)
        sw_output_format(output, "The rate of %u Hz could not be met; sampling ran at %.0f Hz.\n",
                         profile->rate_hz, achieved_rate_hz(counters));
    /* Against the ticks too, so that idle threads beside a busy one do not count as sleep. */
    uint64_t all = sw_profile_samples(profile, SW_MODE_WALL);
    if (mode == SW_MODE_CPU && samples &&
        sw_percent(samples, SW_MIN(counters->ticks, all)) < MOSTLY_ASLEEP_PERCENT)
        sw_output_text(output, "The program mostly slept. Use --idle to see where it waited.\n");
}

void sw_summary_write(const struct sw_profile *profile, const struct sw_filter *filter,
                      struct sw_style style, struct sw_output *output)
{
    struct sw_hot_paths hot = sw_hot_paths_find(profile, filter);
    sw_output_text(output, "\n");
    if (hot.samples)
        write_paths(&hot, style, output);
    else
        sw_output_format(output, "%s\n", sw_summary_why_empty(profile, filter->mode));
    SW_AUTO_FREE char *counts = sw_summary_counts(profile, filter->mode);
    sw_output_format(output, "\n%s\n", counts);
    write_faults(&profile->counters, output);
    write_remarks(profile, filter->mode, hot.samples, output);
    sw_hot_paths_free(&hot);
}
