/* A large share of the running time in the JIT itself, and the lines that keep it busy. */
#include "findings/jit_case.h"

#include "base/text.h"

enum {
    LEAST_PERCENT = 40,      /* of the running time */
    LEAST_NS = 500000000,    /* most programs take less to warm up */
    LEAST_LINE_PERCENT = 10, /* of the JIT's */
    MOST_LINES = 3,
    /* For a log alone. Compiling an operation takes about as long as running 10,000. */
    LEAST_TRACES = 100,
    LEAST_RUNS_EACH = 2000,
};

static const char advice[] =
    "Make functions and classes once and reuse them, or raise `--jit threshold=N`.";

static int compare_origins(const void *left, const void *right)
{
    const struct sw_jit_origin *a = left, *b = right;
    if (a->operations != b->operations)
        return a->operations < b->operations ? 1 : -1;
    return (a->line.number > b->line.number) - (a->line.number < b->line.number);
}

static void support_with_origins(struct sw_jit_case *jit, const struct sw_jit_origin *sum,
                                 struct sw_findings *findings)
{
    if (!jit->origins.count)
        return;
    qsort(jit->origins.items, jit->origins.count, sizeof *jit->origins.items, compare_origins);
    size_t shown = 0;
    SW_VECTOR_EACH (origin, &jit->origins) {
        if (!*origin->line.file)
            continue;
        if (shown == MOST_LINES ||
            (shown && 100 * origin->operations < LEAST_LINE_PERCENT * sum->operations))
            break;
        SW_AUTO_FREE char *name = sw_jit_line_name(origin->line);
        sw_jit_support(findings, origin->line, "%s starts %s of the log's %s traces", name,
                       sw_text_number(origin->compiled + origin->aborted).text,
                       sw_text_number(sum->compiled + sum->aborted).text);
        shown++;
    }
}

/* By stack: its innermost Python frame + 1 that is in a file. Generated code is in none, and what
 * matters of it is who keeps running new code. */
static uint32_t *find_written_frames(const struct sw_profile *profile)
{
    uint32_t *frames = sw_alloc(profile->stacks.count + 1, sizeof *frames);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct sw_stack stack = profile->stacks.items[i];
        const struct sw_frame *frame = &profile->frames.items[stack.frame];
        bool is_written = frame->kind == SW_FRAME_PYTHON && frame->file &&
                          *sw_strings_get(&profile->strings, frame->file) != '<';
        frames[i + 1] = is_written ? stack.frame + 1 : frames[stack.caller];
    }
    return frames;
}

/* Fills in `by_frame`, which starts with a slot for no frame. */
static struct sw_amount measure(const struct sw_jit_case *jit, uint64_t *by_frame)
{
    const struct sw_profile *profile = jit->profile;
    SW_AUTO_FREE struct sw_jit_doing *doings = sw_jit_doings(profile);
    SW_AUTO_FREE uint32_t *frames = find_written_frames(profile);
    struct sw_amount amount = {0};
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!sw_jit_is_its_own(doings[span->stack].work) || !sw_mode_counts(jit->mode, span->state))
            continue;
        sw_amount_add(&amount, sw_span_amount(span));
        by_frame[frames[span->stack]] += span->count;
    }
    return amount;
}

static void support_with_frames(struct sw_jit_case *jit, uint64_t *by_frame, uint64_t samples,
                                struct sw_findings *findings)
{
    by_frame[0] = 0;
    for (int shown = 0; shown < MOST_LINES; shown++) {
        size_t best = 0;
        for (size_t i = 1; i <= jit->profile->frames.count; i++)
            best = by_frame[i] > by_frame[best] ? i : best;
        double percent = 100.0 * (double)by_frame[best] / (double)samples;
        if (!best || (shown && percent < LEAST_LINE_PERCENT))
            return;
        struct sw_jit_line line =
            sw_jit_case_line_of_frame(jit, &jit->profile->frames.items[best - 1]);
        SW_AUTO_FREE char *name = sw_jit_line_name(line);
        sw_jit_support(findings, line, "%s sets off %.0f%% of that", name, percent);
        by_frame[best] = 0;
    }
}

/* Samples without C frames do not show the JIT, and then the log's own times stand in. */
static void find_in_profile(struct sw_jit_case *jit, const struct sw_jit_origin *sum,
                            struct sw_findings *findings)
{
    SW_AUTO_FREE uint64_t *by_frame = sw_alloc(jit->profile->frames.count + 1, sizeof *by_frame);
    struct sw_amount amount = measure(jit, by_frame);
    bool is_timed = !amount.samples && !jit->functions.has_c_frames && jit->all.ns;
    if (is_timed)
        amount.ns = SW_MIN(sum->ns, jit->all.ns);
    double percent = sw_amount_percent(amount, jit->all);
    if (percent < LEAST_PERCENT || (jit->all.ns && amount.ns < LEAST_NS) ||
        !(is_timed || sw_findings_have_enough(amount)) ||
        !sw_findings_is_noticeable(jit->profile, amount))
        return;
    sw_findings_add(findings, "jit_compiling", advice, "%s %.0f%% of the %s",
                    is_timed ? "Compiling takes" : "Tracing and compiling take", percent,
                    sw_findings_running_name(jit->profile));
    if (!is_timed)
        support_with_frames(jit, by_frame, amount.samples, findings);
    support_with_origins(jit, sum, findings);
}

void sw_jit_find_compiling(struct sw_jit_case *jit, struct sw_findings *findings)
{
    struct sw_jit_origin sum = {0};
    SW_VECTOR_EACH (origin, &jit->origins) {
        sum.compiled += origin->compiled;
        sum.aborted += origin->aborted;
        sum.operations += origin->operations;
        sum.ns += origin->ns;
    }
    if (jit->profile) {
        find_in_profile(jit, &sum, findings);
    } else if (sum.compiled >= LEAST_TRACES && jit->operations &&
               jit->operations / LEAST_RUNS_EACH < sum.operations) {
        sw_findings_add(findings, "jit_compiling", advice,
                        "The JIT compiled %s traces that hardly ran: %s operations run for each "
                        "that it traced",
                        sw_text_number(sum.compiled).text,
                        sw_text_number(jit->operations / sum.operations).text);
        support_with_origins(jit, &sum, findings);
    }
}
