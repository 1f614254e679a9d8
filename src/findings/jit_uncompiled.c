/* A function in which much time goes to interpreting, though the JIT is on. */
#include "findings/jit_case.h"

#include "base/text.h"

#include <string.h>

enum {
    LEAST_PERCENT = 25,         /* of the running time */
    LEAST_NS = 300000000,       /* warming up takes less */
    LEAST_OWN_PERCENT = 60,     /* of the function's own samples */
    LEAST_TRACING_PERCENT = 10, /* of those that are not compiled */
    LEAST_STACKS = 10,          /* or it may only have been kept from a processor */
    MANY_ABORTS = 10,
    MOST_FUNCTIONS = 3,
};

enum cause {
    NEVER_TRACED,
    ABORTS,
    FAILING_GUARDS,
    COMPILING, /* which has a finding of its own */
};

static const struct {
    const char *title, *advice;
} causes[] = {
    [NEVER_TRACED] = {"is hot but never compiled",
                      "Code is compiled after 1,039 passes: make it once, and leave the JIT on."},
    [ABORTS] = {"is hot, but its traces keep aborting",
                "Look in its loop for eval, exec, and changes to classes, modules or globals."},
    [FAILING_GUARDS] = {"keeps falling back to the interpreter",
                        "Look for a line that sees many classes, or a call that reads its frame."},
};

/* What the logs hold of a function. */
struct attempts {
    uint64_t compiled, aborted;
    const struct sw_jit_origin *most_aborted;
};

static struct attempts attempts_at(struct sw_jit_case *jit, const struct sw_jit_function *function)
{
    struct attempts attempts = {0};
    SW_VECTOR_EACH (origin, &jit->origins) {
        struct sw_jit_line line = origin->line;
        if (sw_jit_function_at(&jit->functions, line.file, line.scope, line.number) != function)
            continue;
        attempts.compiled += origin->compiled;
        attempts.aborted += origin->aborted;
        if (origin->aborted > (attempts.most_aborted ? attempts.most_aborted->aborted : 0))
            attempts.most_aborted = origin;
    }
    return attempts;
}

static void support_with_aborts(struct sw_findings *findings, const struct sw_jit_origin *origin)
{
    sw_jit_support(findings, origin->line,
                   "Of the traces that start at line %u, %s were aborted and %s compiled",
                   origin->line.number, sw_text_number(origin->aborted).text,
                   sw_text_number(origin->compiled).text);
}

/* The log has no record of a trace that is given up before it reaches the optimiser. */
static enum cause cause_of(const struct sw_jit_function *function, struct attempts attempts)
{
    const uint64_t *samples = function->samples;
    uint64_t uncompiled = sw_jit_function_uncompiled(function);
    if (attempts.aborted >= MANY_ABORTS ||
        (100 * samples[SW_JIT_TRACING] >= LEAST_TRACING_PERCENT * uncompiled &&
         samples[SW_JIT_COMPILING] < samples[SW_JIT_TRACING] / 4))
        return ABORTS;
    if (samples[SW_JIT_TRACING] + samples[SW_JIT_COMPILING] > uncompiled / 2)
        return COMPILING;
    return sw_jit_is_leaving(samples[SW_JIT_BLACKHOLE], uncompiled) ||
                   samples[SW_JIT_COMPILED] > uncompiled / 20
               ? FAILING_GUARDS
               : NEVER_TRACED;
}

static void add(struct sw_jit_case *jit, const struct sw_jit_function *function,
                struct sw_findings *findings)
{
    struct attempts attempts = attempts_at(jit, function);
    enum cause cause = cause_of(function, attempts);
    /* Without C frames, a long call of a built-in looks just like interpreting. */
    if (cause == COMPILING || (!jit->functions.has_c_frames && cause != ABORTS))
        return;
    uint64_t uncompiled = sw_jit_function_uncompiled(function);
    uint64_t tracing = function->samples[SW_JIT_TRACING] + function->samples[SW_JIT_COMPILING];
    struct sw_jit_line line = sw_jit_case_line_of_frame(jit, function->hottest);
    SW_AUTO_FREE char *name = sw_jit_line_name(line);
    sw_findings_add(findings, "jit_uncompiled", causes[cause].advice, "%s %s: %.0f%% of the %s",
                    name, causes[cause].title,
                    100.0 * (double)uncompiled / (double)jit->all.samples,
                    sw_findings_running_name(jit->profile));
    sw_jit_support_source(findings, line);
    line.number = SW_MAX(function->hottest->first_line, 0);
    sw_jit_support(findings, line,
                   "The function, from line %u, has %s samples interpreted, %s in the JIT itself "
                   "and %s compiled",
                   line.number, sw_text_number(uncompiled - tracing).text,
                   sw_text_number(tracing).text,
                   sw_text_number(function->samples[SW_JIT_COMPILED]).text);
    if (attempts.most_aborted)
        support_with_aborts(findings, attempts.most_aborted);
}

static bool stands_out(const struct sw_jit_case *jit, const struct sw_jit_function *function)
{
    uint64_t uncompiled = sw_jit_function_uncompiled(function);
    struct sw_amount amount = sw_amount_part(jit->all, uncompiled);
    return !function->is_explained &&
           (function->stacks >= LEAST_STACKS || !jit->functions.has_c_frames) &&
           sw_findings_have_enough(amount) && (!amount.ns || amount.ns >= LEAST_NS) &&
           sw_findings_is_noticeable(jit->profile, amount) &&
           sw_amount_percent(amount, jit->all) >= LEAST_PERCENT &&
           100 * uncompiled >=
               LEAST_OWN_PERCENT * (uncompiled + function->samples[SW_JIT_COMPILED]);
}

/* Nothing tells what they cost. */
static void find_aborts(struct sw_jit_case *jit, struct sw_findings *findings)
{
    size_t found = 0;
    SW_VECTOR_EACH (origin, &jit->origins) {
        if (origin->aborted < MANY_ABORTS || origin->aborted < 2 * origin->compiled ||
            !*origin->line.file || found++ >= MOST_FUNCTIONS)
            continue;
        SW_AUTO_FREE char *name = sw_jit_line_name(origin->line);
        sw_findings_add(findings, "jit_uncompiled", causes[ABORTS].advice, "%s %s", name,
                        causes[ABORTS].title);
        sw_jit_support_source(findings, origin->line);
        support_with_aborts(findings, origin);
    }
}

void sw_jit_find_uncompiled(struct sw_jit_case *jit, struct sw_findings *findings)
{
    if (!jit->profile)
        find_aborts(jit, findings);
    for (int i = 0; i < MOST_FUNCTIONS; i++) {
        struct sw_jit_function *worst = NULL;
        SW_VECTOR_EACH (function, &jit->functions.all)
            if (stands_out(jit, function) && (!worst || sw_jit_function_uncompiled(function) >
                                                            sw_jit_function_uncompiled(worst)))
                worst = function;
        if (!worst)
            return;
        add(jit, worst, findings);
        worst->is_explained = true;
    }
}
