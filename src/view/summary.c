#include "view/summary.h"

#include "base/text.h"
#include "capture/recorder.h"
#include "profile/amount.h"
#include "view/findings.h"
#include "view/hot_rows.h"
#include "view/memory.h"
#include "view/tasks.h"

#include <string.h>

enum {
    RATE_MET_PERCENT = 90,
    TICKS_TO_JUDGE_RATE = 100,
    MOSTLY_ASLEEP_PERCENT = 50,
    NAMELESS_PERCENT = 5,
    LEAST_SAMPLES = 5,         /* of a row */
    LEAST_WAKING_SAMPLES = 50, /* of a sleeper's running row, which start-up should not reach */
};

/* As against another tool, or the several sources of a merge. */
static bool names_an_engine(const struct sw_profile *profile)
{
    for (size_t i = 0; sw_engine_name(i); i++)
        if (strcmp(sw_engine_name(i), sw_strings_get(&profile->strings, profile->engine)) == 0)
            return true;
    return false;
}

static bool was_recorded_here(const struct sw_profile *profile)
{
    return profile->counters.ticks || names_an_engine(profile);
}

/* Not by the elapsed time, which includes any that job control kept us stopped for. */
static double achieved_rate_hz(const struct sw_profile *profile)
{
    const struct sw_counters *counters = &profile->counters;
    return profile->rate_hz * sw_percent(counters->ticks, counters->ticks + counters->lost) / 100;
}

static const char *describe_counted(enum sw_mode recorded, enum sw_mode asked)
{
    static const char *const counted[] = {[SW_MODE_CPU] = "running threads",
                                          [SW_MODE_WALL] = "all threads",
                                          [SW_MODE_GIL] = "the GIL's holder"};
    if (asked == SW_MODE_WALL)
        return counted[recorded];
    return recorded == SW_MODE_WALL || recorded == asked ? counted[asked]
                                                         : "the GIL's holder while it ran";
}

/* Of a file without ticks, whose samples may be further apart than was asked. */
static char *describe_rate(const struct sw_profile *profile)
{
    if (!profile->rate_hz)
        return sw_copy_text("");
    double period_ns = sw_profile_period_ns(profile);
    if (!period_ns)
        return sw_format_text(" (%u Hz asked)", profile->rate_hz);
    if (period_ns == 1e9 / profile->rate_hz)
        return sw_format_text(" at %u Hz", profile->rate_hz);
    return sw_format_text(" at %.0f Hz (asked %u)", 1e9 / period_ns, profile->rate_hz);
}

static char *describe_timing(const struct sw_profile *profile, enum sw_mode mode)
{
    uint64_t elapsed_ns = profile->counters.elapsed_ns;
    double seconds = (double)elapsed_ns / 1e9;
    /* A merge may have ticks and no rate. */
    if (profile->counters.ticks && profile->rate_hz)
        return sw_format_text(" in %.*f s at %.0f Hz (asked %u)", seconds < 10 ? 2 : 1, seconds,
                              achieved_rate_hz(profile), profile->rate_hz);
    if (was_recorded_here(profile) && !profile->counters.ticks)
        return sw_copy_text("; the recording ended before its first tick");
    uint64_t sampled_ns = sw_profile_amount(profile, mode).ns;
    SW_AUTO_FREE char *rate = describe_rate(profile);
    if (!elapsed_ns && !sampled_ns)
        return sw_copy_text(rate);
    return sw_format_text("%s%s%s", sampled_ns ? ", standing for " : " in ",
                          sw_text_seconds(sampled_ns ? sampled_ns : elapsed_ns).text, rate);
}

/* Whoever reads "bpf" counts on there having been no stops. */
static const char *describe_stand_in(const struct sw_profile *profile)
{
    bool has_pypy = false;
    SW_VECTOR_EACH (process, &profile->processes)
        has_pypy |= sw_process_is_pypy(profile, process);
    return has_pypy && strcmp(sw_strings_get(&profile->strings, profile->engine), "bpf") == 0
               ? " (pause for PyPy)"
               : "";
}

/* Children, or merged recordings, may have run on several. */
static char *describe_runtimes(const struct sw_profile *profile)
{
    const char *names[2] = {"", ""};
    struct sw_map seen = {0};
    SW_VECTOR_EACH (process, &profile->processes) {
        if (!process->runtime || sw_map_get(&seen, process->runtime))
            continue;
        if (seen.count < SW_COUNT(names))
            names[seen.count] = sw_strings_get(&profile->strings, process->runtime);
        sw_map_put(&seen, process->runtime, 1);
    }
    size_t count = seen.count;
    sw_map_free(&seen);
    if (count > SW_COUNT(names))
        return sw_format_text("%s, %s and %zu more", names[0], names[1], count - SW_COUNT(names));
    return sw_format_text("%s%s%s", names[0], count > 1 ? ", " : "", names[1]);
}

char *sw_summary_counts(const struct sw_profile *profile, enum sw_mode mode)
{
    uint64_t samples = sw_profile_samples(profile, mode);
    SW_AUTO_FREE char *runtimes = describe_runtimes(profile);
    bool knows_states = sw_profile_knows_states(profile) && (samples || was_recorded_here(profile));
    SW_AUTO_FREE char *timing = describe_timing(profile, mode);
    SW_AUTO_FREE char *text =
        sw_format_text("%s sample%s%s%s%s%s%s%s%s%s", sw_text_number(samples).text,
                       samples == 1 ? "" : "s", knows_states ? " of " : "",
                       knows_states ? describe_counted(profile->mode, mode) : "", timing,
                       !profile->engine           ? ""
                       : names_an_engine(profile) ? "; engine "
                                                  : "; from ",
                       sw_strings_get(&profile->strings, profile->engine),
                       describe_stand_in(profile), *runtimes ? "; " : "", runtimes);
    return sw_text_printable(text);
}

const char *sw_summary_why_empty(const struct sw_profile *profile, enum sw_mode mode)
{
    bool any = sw_profile_samples(profile, SW_MODE_WALL);
    if (!was_recorded_here(profile) && !any)
        return "There are no samples.";
    if (was_recorded_here(profile) && !profile->counters.ticks)
        return "No samples were recorded. Record for longer, or raise --rate.";
    if (!*sw_profile_runtime(profile))
        return any ? "No thread was running Python in any sample." : "No samples were recorded.";
    if (profile->mode != SW_MODE_WALL)
        return "No sample counted in this mode. Record with --idle to see every thread.";
    if (!any)
        return "No samples were recorded. Record for longer, or raise --rate.";
    if (mode == SW_MODE_GIL)
        return "No thread held the GIL in any sample. Use --idle, without --gil, to see them all.";
    return "No thread was running in any sample. Use --idle to see where they waited.";
}

/* What samples end in, where that is less than a named function. */
struct blind_spots {
    uint64_t samples, unstopped, nameless;
    uint64_t library_samples; /* the nameless ones of `library`, which has the most */
    const char *library;
};

static struct blind_spots find_blind_spots(const struct sw_tree *tree)
{
    struct blind_spots spots = {.samples = tree->nodes.items[0].total};
    struct sw_map by_library = {0};
    SW_VECTOR_EACH (node, &tree->nodes) {
        const struct sw_label *label = &tree->labels.items[node->label];
        if (label->origin == SW_ORIGIN_MARKER && strcmp(label->name, SW_MARKER_UNSTOPPED) == 0)
            spots.unstopped += node->self;
        /* No package has symbols for the kernel's [vdso]. */
        if (!node->self || sw_label_has_symbol(label) || label->library[0] == '[')
            continue;
        spots.nameless += node->self;
        uint64_t samples = sw_map_get(&by_library, (uintptr_t)label->library) + node->self;
        sw_map_put(&by_library, (uintptr_t)label->library, samples);
        if (samples > spots.library_samples) {
            spots.library_samples = samples;
            spots.library = label->library;
        }
    }
    sw_map_free(&by_library);
    return spots;
}

static void write_faults(const struct sw_counters *counters, uint64_t unstopped,
                         struct sw_output *output)
{
    const struct {
        uint64_t count;
        const char *name;
    } faults[] = {
        {counters->late, "late"},
        {counters->lost, "lost"},
        {counters->torn, "torn and dropped"},
        {counters->gaps, "with a gap in the C stack"},
        {unstopped, "with C frames not taken"},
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

void sw_summary_write_remarks(const struct sw_profile *profile, const struct sw_filter *filter,
                              struct sw_output *output)
{
    /* They are about how we recorded, and how to do that better. */
    if (!was_recorded_here(profile))
        return;
    const struct sw_counters *counters = &profile->counters;
    struct sw_tree tree = sw_tree_build(profile, filter, SW_ORDER_BY_TEXT);
    struct blind_spots spots = find_blind_spots(&tree);
    write_faults(counters, spots.unstopped, output);
    uint64_t due = counters->ticks + counters->lost;
    if (profile->rate_hz && due >= TICKS_TO_JUDGE_RATE &&
        sw_percent(counters->ticks, due) < RATE_MET_PERCENT)
        sw_output_format(output, "The rate of %u Hz could not be met; sampling ran at %.0f Hz.\n",
                         profile->rate_hz, achieved_rate_hz(profile));
    if (spots.nameless >= LEAST_SAMPLES &&
        sw_percent(spots.nameless, spots.samples) > NAMELESS_PERCENT)
        sw_output_format(output,
                         "%s lacks symbols (%.0f%% of samples): install its debug package, or set "
                         "DEBUGINFOD_URLS, and record again.\n",
                         spots.library, sw_percent(spots.library_samples, spots.samples));
    sw_tree_free(&tree);
}

/* Against the ticks too, so that idle threads beside a busy one do not count as sleep. */
static bool mostly_slept(const struct sw_profile *profile, enum sw_mode mode)
{
    uint64_t all = sw_profile_samples(profile, SW_MODE_WALL);
    uint64_t running = sw_profile_samples(profile, SW_MODE_CPU);
    return mode == SW_MODE_CPU && profile->mode == SW_MODE_WALL && running < all &&
           sw_percent(running, SW_MIN(profile->counters.ticks, all)) < MOSTLY_ASLEEP_PERCENT;
}

/* A file of C alone, whose samples are spread thin, would get the one row "the program 100%". */
static bool is_bare_program(const struct sw_hot_paths *hot)
{
    const struct sw_hot_path *path = hot->paths.items;
    return hot->paths.count == 1 && !path->callees[0] &&
           strcmp(path->line->name, SW_CAUSE_PROGRAM) == 0;
}

/* Writes nothing, and returns false, if no row has samples enough. */
static bool write_rows(const struct sw_profile *profile, const struct sw_filter *filter,
                       struct sw_hot_query query, const char *heading, struct sw_style style,
                       struct sw_output *output)
{
    struct sw_hot_paths hot = sw_hot_paths_find(profile, filter, query);
    bool any = hot.paths.count && !is_bare_program(&hot);
    if (any) {
        sw_output_text(output, heading);
        sw_hot_rows_write(&hot, style, output);
    }
    sw_hot_paths_free(&hot);
    return any;
}

void sw_summary_write(const struct sw_profile *profile, const struct sw_filter *filter,
                      struct sw_style style, struct sw_output *output)
{
    bool slept = mostly_slept(profile, filter->mode);
    sw_output_text(output, "\n");
    struct sw_findings findings = sw_findings_of_profile(profile, filter);
    sw_findings_write(&findings, style, output);
    sw_findings_free(&findings);
    struct sw_hot_query counted = {.least_samples = slept ? LEAST_WAKING_SAMPLES : LEAST_SAMPLES};
    struct sw_hot_query waiting = {.causes.waiting = true, .least_samples = LEAST_SAMPLES};
    bool shown = slept && write_rows(profile, filter, waiting,
                                     "Waiting, as a share of all samples:\n", style, output);
    shown |=
        write_rows(profile, filter, counted,
                   slept ? "Running, as a share of the running samples:\n" : "", style, output);
    if (!shown)
        sw_output_format(output, "%s\n",
                         !sw_profile_samples(profile, filter->mode)
                             ? sw_summary_why_empty(profile, filter->mode)
                         : sw_profile_has_frames(profile, SW_FRAME_PYTHON)
                             ? "No line has samples enough to stand out."
                             : "No function has samples enough to stand out.");
    sw_tasks_write_summary(profile, filter, style, output);
    SW_AUTO_FREE char *counts = sw_summary_counts(profile, filter->mode);
    sw_output_format(output, "\n%s\n", counts);
    sw_summary_write_remarks(profile, filter, output);
    sw_memory_write_summary(profile, filter, style, output);
    if (slept && shown && *sw_profile_runtime(profile))
        sw_output_text(output,
                       "The program mostly slept; without --idle, views show only its running.\n");
}
