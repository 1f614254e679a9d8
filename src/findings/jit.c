/* Why code is slow on PyPy: runs the diagnoses of its JIT, and reports the suspects that matter. */
#include "findings/jit_case.h"

#include "jitlog/cost.h"
#include "jitlog/join.h"

enum {
    MOST_OF_KIND = 3,
    LEAST_OPERATIONS = 100000000, /* a few hundredths of a second */
};

static const struct fault {
    const char *kind, *title, *advice;
    /* The second is for a share that comes from counting operations, most of which are cheap. */
    int least_percent, least_estimate_percent;
} faults[SW_JIT_FAULT_COUNT] = {
    [SW_JIT_FAULT_CHAIN] = {"jit_bridge_chain", "has a guard that fails into a chain of bridges",
                            "Let the line see fewer classes or functions, or handle one kind "
                            "after another.",
                            15, 15},
    [SW_JIT_FAULT_FORCED_FRAME] = {"jit_forced_frame", "forces frames in hot code",
                                   "Keep sys._getframe, inspect, locals() and tracebacks out of "
                                   "the hot path.",
                                   10, 20},
    [SW_JIT_FAULT_ALLOCATION] =
        {"jit_allocation", "allocates in a hot loop",
         "Objects that outlive a pass are real: reuse one, or store plain numbers.", 30, 40},
};

static bool matters(const struct sw_jit_case *jit, const struct sw_jit_suspect *suspect)
{
    const struct fault *fault = &faults[suspect->fault];
    if (100 * suspect->share <
        (jit->is_estimate ? fault->least_estimate_percent : fault->least_percent))
        return suspect->is_certain;
    if (!jit->profile)
        return suspect->is_certain || jit->operations >= LEAST_OPERATIONS;
    struct sw_amount amount =
        sw_amount_part(jit->all, (uint64_t)(SW_MIN(suspect->share, 1) * (double)jit->all.samples));
    return sw_findings_have_enough(amount) && sw_findings_is_noticeable(jit->profile, amount);
}

static void report(struct sw_jit_case *jit, const struct sw_jit_suspect *suspect,
                   struct sw_findings *findings)
{
    const struct fault *fault = &faults[suspect->fault];
    SW_AUTO_FREE char *name = sw_jit_line_name(suspect->line);
    const char *cost = sw_jit_case_text(
        jit, ": %s%.0f%% of the %s", jit->profile && jit->is_estimate ? "about " : "",
        100 * SW_MIN(suspect->share, 1),
        jit->profile ? sw_findings_running_name(jit->profile) : "operations run");
    sw_findings_add(findings, fault->kind, fault->advice, "%s %s%s", name, fault->title,
                    suspect->is_certain ? "" : cost);
    sw_jit_support_source(findings, suspect->line);
    for (size_t i = 0; i < SW_COUNT(suspect->remarks) && suspect->remarks[i].text; i++)
        sw_jit_support(findings, suspect->remarks[i].line, "%s", suspect->remarks[i].text);
}

static int compare_suspects(const void *left, const void *right)
{
    const struct sw_jit_suspect *a = left, *b = right;
    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    return (a->line.number > b->line.number) - (a->line.number < b->line.number);
}

static void conclude(struct sw_jit_case *jit, struct sw_findings *findings)
{
    size_t reported[SW_JIT_FAULT_COUNT] = {0};
    if (jit->suspects.count)
        qsort(jit->suspects.items, jit->suspects.count, sizeof *jit->suspects.items,
              compare_suspects);
    SW_VECTOR_EACH (suspect, &jit->suspects)
        if (matters(jit, suspect) && reported[suspect->fault]++ < MOST_OF_KIND)
            report(jit, suspect, findings);
    sw_jit_find_uncompiled(jit, findings);
    sw_jit_find_compiling(jit, findings);
    sw_jit_case_free(jit);
}

static void examine(struct sw_jit_case *jit, const struct sw_jit_forest *forest,
                    const struct sw_jit_log *log)
{
    jit->forest = forest;
    sw_jit_case_count_traces(jit, log);
    if (jit->profile || forest->counters.records) {
        sw_jit_examine_chains(jit);
        sw_jit_examine_allocations(jit);
    }
    jit->forest = NULL;
}

/* A filter may have left some processes without samples. */
static void examine_logs(struct sw_jit_case *jit)
{
    const struct sw_profile *profile = jit->profile;
    struct sw_map sampled = {0};
    sw_map_put(&sampled, 0, true);
    SW_VECTOR_EACH (span, &profile->spans) {
        uint32_t process = profile->threads.items[span->thread].process;
        if (sw_mode_counts(jit->mode, span->state))
            sw_map_put(&sampled, (uint32_t)profile->processes.items[process].pid, true);
    }
    for (size_t i = 0; i < profile->jit_logs.count; i++) {
        const struct sw_jit_log *log = &profile->jit_logs.items[i];
        struct sw_jit_forest forest = {0};
        struct sw_error ignored;
        if (sw_map_get(&sampled, (uint32_t)log->pid) &&
            sw_jit_forest_of_profile(profile, i, jit->mode, &forest, &ignored, &ignored))
            examine(jit, &forest, log);
        sw_jit_forest_free(&forest);
    }
    sw_map_free(&sampled);
}

void sw_jit_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                     struct sw_findings *findings)
{
    bool has_pypy = false;
    SW_VECTOR_EACH (process, &profile->processes)
        has_pypy |= sw_process_is_pypy(profile, process);
    enum sw_mode mode = sw_findings_running(filter).mode;
    struct sw_jit_case jit = {profile, .mode = mode, .is_estimate = true};
    if (has_pypy)
        jit.all = sw_profile_amount(profile, mode);
    if (!sw_findings_have_enough(jit.all))
        return;
    SW_VECTOR_EACH (spot, &profile->jit_spots)
        jit.is_estimate &= !spot->operation;
    jit.functions = sw_jit_functions_tally(profile, mode);
    examine_logs(&jit);
    conclude(&jit, findings);
}

void sw_jit_log_diagnose(const struct sw_jit_forest *forest, struct sw_findings *findings)
{
    struct sw_jit_costs costs = sw_jit_costs(forest, NULL);
    struct sw_jit_case jit = {.operations = costs.measure == SW_JIT_BY_RUNS ? costs.total : 0,
                              .is_estimate = true};
    sw_jit_costs_free(&costs);
    examine(&jit, forest, NULL);
    conclude(&jit, findings);
}
