/* One line that takes much of the running time, and what it spends that in. */
#include "findings/measures.h"

#include "base/prefix.h"
#include "base/text.h"

#include <string.h>

enum {
    LEAST_PERCENT = 40, /* of the running samples */
    MOST_CALLS = 3,
};

/* A line's own samples are those that the collector does not have. */
struct hot_line {
    const struct sw_hot_path *path; /* any of its paths */
    uint64_t samples, callee_samples;
    const struct sw_hot_path *calls[MOST_CALLS];
    size_t call_count;
};

static struct hot_line gather(const struct sw_hot_paths *hot, const struct sw_hot_path *first)
{
    struct hot_line line = {first, .samples = first->line_samples};
    SW_VECTOR_EACH (path, &hot->paths) {
        if (path->line != first->line || !path->callees[0])
            continue;
        if (path->is_collector) {
            line.samples -= path->samples;
        } else if (line.call_count < MOST_CALLS) {
            line.calls[line.call_count++] = path;
            line.callee_samples += path->samples;
        }
    }
    return line;
}

static const char *advice_for(const struct sw_profile *profile, const struct hot_line *line)
{
    if (profile->mode == SW_MODE_WALL && !sw_profile_knows_states(profile))
        return "The file does not say whether it ran or slept there; `record` would.";
    if (!line->call_count || line->callee_samples < line->samples / 2)
        return "Run the line less often, or give it less to do.";
    const struct sw_label *callee = line->calls[0]->callees[0];
    if (callee->origin == SW_ORIGIN_MARKER && sw_text_starts_with(callee->name, "import"))
        return "Import it only where it is needed, or keep the process alive between jobs.";
    if (sw_text_starts_with(callee->library, "libpython") ||
        sw_text_starts_with(callee->library, "python"))
        return "The interpreter does this work: do it less often, or on a type that suits it.";
    return "The time is inside the call: make it less often, or give it less to do.";
}

static void support_with_source(struct sw_findings *findings, const struct sw_profile *profile,
                                const struct hot_line *line, struct sw_amount all)
{
    const struct sw_frame *frame = line->path->frame;
    const char *source = sw_profile_source(profile, frame->file, frame->line);
    if (!source) {
        sw_findings_support(findings, profile, frame, 0, "It has %s of %s samples",
                            sw_text_number(line->samples).text, sw_text_number(all.samples).text);
        return;
    }
    SW_AUTO_FREE char *quote = sw_findings_quote(source, SW_QUOTE_COLUMNS);
    sw_findings_support(findings, profile, frame, 0, "%s", quote);
}

static void support_with_call(struct sw_findings *findings, const struct sw_profile *profile,
                              const struct hot_line *line, const struct sw_hot_path *call)
{
    const struct sw_label *work = sw_hot_path_work(call);
    SW_AUTO_FREE char *name = sw_hot_callee_name(work);
    SW_AUTO_FREE char *entry = sw_hot_callee_name(call->callees[0]);
    SW_AUTO_FREE char *library =
        *work->library && sw_label_has_symbol(work) && !sw_label_is_kernel(work)
            ? sw_format_text(" (%s)", work->library)
            : sw_copy_text("");
    sw_findings_support(findings, profile, NULL, 0, "%.0f%% of that is in %s%s%s%s",
                        100.0 * (double)call->samples / (double)line->samples, name, library,
                        call->callees[1] ? ", under " : "", call->callees[1] ? entry : "");
}

static bool stands_out(const struct sw_profile *profile, const struct hot_line *line,
                       struct sw_amount all)
{
    struct sw_amount amount = sw_amount_part(all, line->samples);
    return line->path && sw_findings_have_enough(amount) &&
           sw_findings_is_noticeable(profile, amount) &&
           100 * (double)line->samples >= LEAST_PERCENT * (double)all.samples;
}

void sw_hot_line_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_findings *findings)
{
    struct sw_filter running = sw_findings_running(filter);
    struct sw_amount all = sw_profile_amount(profile, running.mode);
    if (!sw_findings_have_enough(all) || !sw_profile_knows_lines(profile))
        return;
    struct sw_hot_paths hot = sw_hot_paths_find(profile, &running, (struct sw_hot_query){0});
    struct hot_line hottest = {0};
    SW_VECTOR_EACH (path, &hot.paths) {
        struct hot_line line = gather(&hot, path);
        if (path->frame && path->line->line && line.samples > hottest.samples)
            hottest = line;
    }
    if (stands_out(profile, &hottest, all)) {
        SW_AUTO_FREE char *name = sw_hot_line_name(hottest.path->line);
        sw_findings_add(findings, "hot_line", advice_for(profile, &hottest),
                        "%s takes %.0f%% of the %s", name,
                        100.0 * (double)hottest.samples / (double)all.samples,
                        sw_findings_running_name(profile));
        support_with_source(findings, profile, &hottest, all);
        for (size_t i = 0; i < hottest.call_count; i++)
            support_with_call(findings, profile, &hottest, hottest.calls[i]);
    }
    sw_hot_paths_free(&hot);
}
