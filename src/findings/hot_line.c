/* One line that takes much of the running time, and what it spends that in. */
#include "findings/measures.h"

#include "base/clip.h"
#include "base/text.h"

#include <string.h>

enum {
    LEAST_PERCENT = 40, /* of the running samples */
    LONGEST_QUOTE = 76,
};

static const char *advice_for(const struct sw_profile *profile, const struct sw_hot_path *path)
{
    if (profile->mode == SW_MODE_WALL && !sw_profile_knows_states(profile))
        return "The file does not say whether it ran or slept there; `record` would.";
    const struct sw_label *callee = path->callees[0];
    if (!callee)
        return "Run the line less often, or hand its loop to a built-in or a library.";
    if (callee->origin == SW_ORIGIN_MARKER && strncmp(callee->name, "import", 6) == 0)
        return "Import it only where it is needed, or keep the process alive between jobs.";
    if (strncmp(callee->library, "libpython", 9) == 0 || strncmp(callee->library, "python", 6) == 0)
        return "The interpreter does this work: do it less often, or on a type that suits it.";
    return "The time is inside the call: make it less often, or give it less to do.";
}

static void support_with_source(struct sw_findings *findings, const struct sw_profile *profile,
                                const struct sw_hot_path *path, struct sw_amount all)
{
    const char *source = sw_profile_source(profile, path->frame->file, path->frame->line);
    if (!source) {
        sw_findings_support(findings, profile, path->frame, 0, "It has %s of %s samples",
                            sw_text_number(path->line_samples).text,
                            sw_text_number(all.samples).text);
        return;
    }
    SW_AUTO_FREE char *printable = sw_text_printable(source + strspn(source, " \t\f"));
    SW_AUTO_FREE char *quote = sw_text_clip_end(printable, LONGEST_QUOTE);
    sw_findings_support(findings, profile, path->frame, 0, "%s", quote);
}

static void support_with_callee(struct sw_findings *findings, const struct sw_profile *profile,
                                const struct sw_hot_path *path)
{
    const struct sw_label *work = sw_hot_path_work(path);
    if (!work)
        return;
    SW_AUTO_FREE char *name = sw_hot_callee_name(work);
    SW_AUTO_FREE char *entry = sw_hot_callee_name(path->callees[0]);
    SW_AUTO_FREE char *library = *work->library && sw_label_has_symbol(work)
                                     ? sw_format_text(" (%s)", work->library)
                                     : sw_copy_text("");
    sw_findings_support(findings, profile, NULL, 0, "%.0f%% of that is in %s%s%s%s",
                        100.0 * (double)path->samples / (double)path->line_samples, name, library,
                        path->callees[1] ? ", under " : "", path->callees[1] ? entry : "");
}

static bool stands_out(const struct sw_profile *profile, const struct sw_hot_path *path,
                       struct sw_amount all)
{
    struct sw_amount line = sw_amount_part(all, path->line_samples);
    return path->frame && path->line->line && !path->is_collector &&
           sw_findings_have_enough(line) && sw_findings_is_noticeable(profile, line) &&
           sw_amount_percent(line, all) >= LEAST_PERCENT;
}

void sw_find_hot_line(const struct sw_profile *profile, const struct sw_filter *filter,
                      struct sw_findings *findings)
{
    struct sw_filter running = sw_findings_running(filter);
    struct sw_amount all = sw_profile_amount(profile, running.mode);
    if (!sw_findings_have_enough(all) || !sw_profile_knows_lines(profile))
        return;
    struct sw_hot_paths hot =
        sw_hot_paths_find(profile, &running, (struct sw_hot_query){.whole_lines = true});
    const struct sw_hot_path *path = hot.paths.items;
    if (path && stands_out(profile, path, all)) {
        SW_AUTO_FREE char *name = sw_hot_line_name(path->line);
        sw_findings_add(findings, "hot_line", advice_for(profile, path),
                        "%s takes %.0f%% of the %s", name,
                        100.0 * (double)path->line_samples / (double)all.samples,
                        sw_findings_running_name(profile));
        support_with_source(findings, profile, path, all);
        support_with_callee(findings, profile, path);
    }
    sw_hot_paths_free(&hot);
}
