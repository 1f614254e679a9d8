/* Objects and frames that the optimiser could not remove from hot code. */
#include "findings/jit_case.h"

#include "base/prefix.h"
#include "base/text.h"
#include "jitlog/allocations.h"

#include <inttypes.h>
#include <string.h>

/* Of the whole. This also bounds the number of searches through a trace. */
#define LEAST_SHARE 0.002

/* One allocation in machine code, with the stores that fill it in; or a call that forces a frame.
 */
struct expense {
    const struct sw_jit_op *op;
    double share;
    bool forces;
};

static bool forces_frame(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *name = sw_jit_text(forest, op->name), *descr = sw_jit_text(forest, op->descr);
    /* The numbers of jit_force_virtual and jit_force_virtualizable. */
    return strstr(name, "call") && (strstr(descr, " OS=120>") || strstr(descr, " OS=121>"));
}

static bool sets_field(const struct sw_jit_forest *forest, const struct sw_jit_op *op,
                       const char *field)
{
    return sw_text_starts_with(sw_jit_text(forest, op->name), "setfield") &&
           strstr(sw_jit_text(forest, op->descr), field);
}

static bool lets_frame_escape(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *value = strchr(sw_jit_text(forest, op->arguments), ',');
    return value && strcmp(value, ",1") == 0 && sets_field(forest, op, "PyFrame.inst_escaped ");
}

/* Where the trace, or one that it continues, first hands a frame to the program; or 0. */
static uint32_t place_of_escape(const struct sw_jit_forest *forest,
                                const struct sw_jit_trace *trace)
{
    for (;;) {
        SW_VECTOR_EACH (op, &trace->stages[SW_JIT_NOOPT].ops)
            if (lets_frame_escape(forest, op))
                return op->place;
        const struct sw_jit_trace *parent = sw_jit_linked(forest, trace->parent);
        if (!parent || parent >= trace)
            return 0;
        trace = parent;
    }
}

/* What the allocations at one place are. */
struct contents {
    bool has_frame, frame_escapes;
};

static struct contents look_into(const struct sw_jit_forest *forest,
                                 const struct sw_jit_trace *trace, uint32_t place)
{
    struct contents contents = {0};
    SW_VECTOR_EACH (op, &trace->stages[SW_JIT_OPT].ops) {
        if (op->place != place)
            continue;
        contents.has_frame |= sets_field(forest, op, "PyFrame.inst_pycode ");
        contents.frame_escapes |= lets_frame_escape(forest, op);
    }
    return contents;
}

static const char *describe(struct sw_jit_case *jit, const struct sw_jit_trace *trace,
                            const struct expense *expense)
{
    const struct sw_jit_forest *forest = jit->forest;
    const char *name = sw_jit_text(forest, expense->op->name);
    SW_AUTO_FREE uint64_t *runs = sw_jit_runs(forest, trace);
    uint64_t count = runs[expense->op - trace->stages[SW_JIT_ASM].ops.items];
    SW_AUTO_FREE char *times = count ? sw_format_text("%s times", sw_text_number(count).text)
                                     : sw_copy_text("on each pass");
    SW_AUTO_FREE char *deed =
        expense->forces ? sw_copy_text("forces a frame")
        : strcmp(name, "call_malloc_nursery") == 0
            ? sw_format_text("allocates %lu bytes",
                             strtoul(sw_jit_text(forest, expense->op->arguments), NULL, 10))
            : sw_copy_text("allocates");
    return sw_jit_case_text(jit, "In %s %" PRIu64 " it %s, %s", sw_jit_role_name(trace->role),
                            trace->id, deed, times);
}

/* A frame that does not escape is for a call that cannot be inlined, as in any recursion. */
static void judge(struct sw_jit_case *jit, const struct sw_jit_trace *trace,
                  const struct expense *expense, bool is_in_loop)
{
    const struct sw_jit_forest *forest = jit->forest;
    uint32_t place = expense->op->place;
    struct contents contents = look_into(forest, trace, place);
    bool is_forced = expense->forces || (contents.has_frame && contents.frame_escapes);
    if (!is_forced && (contents.has_frame || !is_in_loop))
        return;
    const struct sw_jit_op *maker = is_forced ? NULL : sw_jit_maker(forest, trace, place);
    uint32_t cause = is_forced ? place_of_escape(forest, trace) : maker ? maker->place : 0;
    cause = cause ? cause : place;
    struct sw_jit_suspect suspect = {
        is_forced ? SW_JIT_FAULT_FORCED_FRAME : SW_JIT_FAULT_ALLOCATION,
        sw_jit_case_line(jit, cause),
        expense->share,
        .remarks[0].text = describe(jit, trace, expense),
    };
    if (!sw_jit_share_line(forest, cause, place) && !sw_jit_is_loop_edge(forest, place)) {
        struct sw_jit_line line = sw_jit_case_line(jit, place);
        SW_AUTO_FREE char *name = sw_jit_line_name(line);
        suspect.remarks[1] =
            (struct sw_jit_remark){sw_jit_case_text(jit, "That happens at %s", name), line};
    }
    sw_jit_case_accuse(jit, suspect);
}

static void examine(struct sw_jit_case *jit, const struct sw_jit_trace *trace, bool is_in_loop)
{
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    SW_AUTO_FREE double *shares = sw_jit_case_shares(jit, trace);
    SW_AUTO_FREE uint32_t *owners = sw_jit_allocations_of(jit->forest, trace);
    for (size_t i = 0; i < stage->ops.count; i++)
        if (owners[i] && owners[i] != i + 1)
            shares[owners[i] - 1] += shares[i];
    for (size_t i = 0; i < stage->ops.count; i++) {
        const struct sw_jit_op *op = &stage->ops.items[i];
        if (shares[i] < LEAST_SHARE || !op->place)
            continue;
        struct expense expense = {op, shares[i], forces_frame(jit->forest, op)};
        if (expense.forces || owners[i] == i + 1)
            judge(jit, trace, &expense, is_in_loop);
    }
}

void sw_jit_examine_allocations(struct sw_jit_case *jit)
{
    const struct sw_jit_trace *traces = jit->forest->traces.items;
    SW_AUTO_FREE uint32_t *roots = sw_jit_case_roots(jit);
    for (size_t i = 0; i < jit->forest->traces.count; i++)
        if (!jit->profile || traces[i].samples)
            examine(jit, &traces[i], traces[roots[i]].role == SW_JIT_LOOP);
}
