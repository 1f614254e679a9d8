/* A large share of the running time in the garbage collector, and the lines that set it off. */
#include "findings/measures.h"

#include "profile/collector.h"
#include "profile/runtime.h"

#include <string.h>

enum {
    LEAST_PERCENT = 15,      /* of the running time */
    LEAST_LINE_PERCENT = 10, /* of the collector's */
    MOST_LINES = 3,
};

static bool calls_it(const struct sw_profile *profile, const struct sw_frame *frame)
{
    const char *source = frame ? sw_profile_source(profile, frame->file, frame->line) : NULL;
    return source && strstr(source, "gc.collect(");
}

static void add(struct sw_findings *findings, const struct sw_profile *profile,
                const struct sw_hot_paths *hot, struct sw_amount collecting, struct sw_amount all)
{
    const char *advice =
        calls_it(profile, hot->paths.items[0].frame)
            ? "Each gc.collect() walks every live object: call it less often, or not at all."
        : sw_runtime_is_pypy(sw_profile_runtime(profile))
            ? "Make or keep fewer objects, or raise PYPY_GC_NURSERY or PYPY_GC_MIN."
            : "Keep fewer objects, gc.freeze() them after loading, or use gc.set_threshold().";
    sw_findings_add(findings, "collector", advice, "The garbage collector takes %.0f%% of the %s",
                    sw_amount_percent(collecting, all), sw_findings_running_name(profile));
    for (size_t i = 0; i < SW_MIN(hot->paths.count, MOST_LINES); i++) {
        const struct sw_hot_path *path = &hot->paths.items[i];
        double percent = 100.0 * (double)path->line_samples / (double)hot->samples;
        SW_AUTO_FREE char *remark = sw_format_text("sets off %.0f%% of that", percent);
        if (!i || percent >= LEAST_LINE_PERCENT)
            sw_findings_support_line(findings, profile, path, 0, remark);
    }
}

void sw_collector_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_findings *findings)
{
    struct sw_filter running = sw_findings_running(filter);
    SW_AUTO_FREE bool *is_collecting = sw_stacks_collecting(profile);
    struct sw_amount collecting = {0};
    sw_spans spans = {0};
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!is_collecting[span->stack] || !sw_mode_counts(running.mode, span->state))
            continue;
        SW_VECTOR_PUSH(&spans, *span);
        sw_amount_add(&collecting, sw_span_amount(span));
    }
    struct sw_amount all = sw_profile_amount(profile, running.mode);
    if (sw_findings_have_enough(collecting) && sw_findings_is_noticeable(profile, collecting) &&
        sw_amount_percent(collecting, all) >= LEAST_PERCENT) {
        struct sw_hot_paths hot = sw_hot_paths_find(
            profile, &running, (struct sw_hot_query){.causes.spans = &spans, .whole_lines = true});
        add(findings, profile, &hot, collecting, all);
        sw_hot_paths_free(&hot);
    }
    SW_VECTOR_FREE(&spans);
}
