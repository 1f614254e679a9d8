/* A guard that fails into a bridge, whose own guard fails into the next: PyPy's way with a line
 * that sees many classes. It adds a link for every 200 failures of one class. Until the chain is
 * whole, what falls off its end is finished by the interpreter, which is slower than no JIT. */
#include "findings/jit_case.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONG_CHAIN = 8,    /* costly by its tests alone */
    LEAKING_CHAIN = 2, /* costly if much falls off its end */
    LEAST_LEAK_PERCENT = 20,
    LEAST_LEAKED_PASSES = 50000,
};

/* All of one line. */
struct chain {
    const struct sw_jit_trace *deepest, *first; /* the ends of the longest */
    uint32_t length;
    double share; /* of the tests that lead along it */
};

struct link {
    uint32_t depth, first;
};

static const struct sw_jit_op *guard_of(const struct sw_jit_forest *forest,
                                        const struct sw_jit_trace *bridge)
{
    const struct sw_jit_trace *parent = sw_jit_linked(forest, bridge->parent);
    return parent && parent < bridge ? &parent->stages[SW_JIT_ASM].ops.items[bridge->parent_op]
                                     : NULL;
}

static bool tests_identity(const struct sw_jit_forest *forest, const struct sw_jit_op *guard)
{
    const char *name = sw_jit_text(forest, guard->name);
    return strstr(name, "class") || strcmp(name, "guard_value") == 0;
}

static uint64_t line_key(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    struct sw_jit_place place = sw_jit_place(forest, op->place);
    return (uint64_t)place.file << 32 | place.line;
}

/* Two `if`s on one line are no chain, but a test of the class and one of its layout are. */
static bool continues(const struct sw_jit_forest *forest, const struct sw_jit_op *earlier,
                      const struct sw_jit_op *guard)
{
    return earlier && (earlier->place == guard->place ||
                       (line_key(forest, earlier) == line_key(forest, guard) &&
                        tests_identity(forest, earlier) && tests_identity(forest, guard)));
}

/* Up to the last guard that has a bridge which carries the chain on. */
static double share_of_tests(const struct sw_jit_case *jit, const struct sw_jit_trace *bridge)
{
    const struct sw_jit_forest *forest = jit->forest;
    size_t end = 0;
    for (const struct sw_jit_trace *child = sw_jit_linked(forest, bridge->first_child); child;
         child = sw_jit_linked(forest, child->next_sibling))
        if (guard_of(forest, child) &&
            continues(forest, guard_of(forest, bridge), guard_of(forest, child)))
            end = SW_MAX(end, child->parent_op + 1);
    SW_AUTO_FREE double *shares = end ? sw_jit_case_shares(jit, bridge) : NULL;
    double share = 0;
    for (size_t i = 0; i < end; i++)
        share += shares[i];
    return share;
}

/* A loop that is entered far more often than it comes round again. */
static bool counters_show_leak(const struct sw_jit_trace *root)
{
    uint64_t passes = 0;
    SW_VECTOR_EACH (label, &root->labels)
        passes += label->passes;
    return root->role == SW_JIT_LOOP && root->entries >= LEAST_LEAKED_PASSES &&
           passes - SW_MIN(passes, root->entries) < root->entries / 2;
}

/* The guard may be in a function that the loop has inlined, and then both are interpreted. */
static double claim_leak(struct sw_jit_case *jit, struct sw_jit_line guard, struct sw_jit_line root)
{
    struct sw_jit_function *inner =
        sw_jit_function_at(&jit->functions, guard.file, guard.scope, guard.number);
    struct sw_jit_function *outer =
        sw_jit_function_at(&jit->functions, root.file, root.scope, root.number);
    struct sw_jit_function *both[] = {inner, outer == inner ? NULL : outer};
    uint64_t uncompiled = 0, leaving = 0;
    for (size_t i = 0; i < SW_COUNT(both); i++) {
        if (both[i] && !both[i]->is_explained) {
            uncompiled += sw_jit_function_uncompiled(both[i]);
            leaving += both[i]->samples[SW_JIT_BLACKHOLE];
        }
    }
    double share = (double)uncompiled / (double)SW_MAX(jit->all.samples, 1);
    if (100 * share < LEAST_LEAK_PERCENT ||
        (jit->functions.has_c_frames && !sw_jit_is_leaving(leaving, uncompiled)))
        return 0;
    for (size_t i = 0; i < SW_COUNT(both); i++)
        if (both[i])
            both[i]->is_explained = true;
    return share;
}

static void judge(struct sw_jit_case *jit, const struct chain *chain,
                  const struct sw_jit_trace *root)
{
    const struct sw_jit_forest *forest = jit->forest;
    const struct sw_jit_op *guard = guard_of(forest, chain->first);
    struct sw_jit_suspect suspect = {SW_JIT_FAULT_CHAIN, sw_jit_case_line(jit, guard->place),
                                     .share = chain->share};
    bool may_leak = tests_identity(forest, guard);
    double leak = may_leak ? claim_leak(jit, suspect.line, sw_jit_case_line(jit, root->place)) : 0;
    suspect.share += leak;
    suspect.is_certain = may_leak && !jit->profile && counters_show_leak(root);
    if (chain->length < LONG_CHAIN && !leak && !suspect.is_certain)
        return;
    const struct sw_jit_trace *parent = sw_jit_linked(forest, chain->first->parent);
    SW_AUTO_FREE char *count =
        sw_format_text(" %s times", sw_text_number(chain->first->entries).text);
    suspect.remarks[0].text = sw_jit_case_text(
        jit,
        "%s in %s %" PRIu64 " failed%s into a chain of %u bridges, from %" PRIu64 " to %" PRIu64,
        sw_jit_text(forest, guard->name), sw_jit_role_name(parent->role), parent->id,
        chain->first->entries ? count : "", chain->length, chain->first->id, chain->deepest->id);
    if (leak)
        suspect.remarks[1].text = sw_jit_case_text(
            jit, "What falls off its end is interpreted, which takes %.0f%% of the %s", 100 * leak,
            sw_findings_running_name(jit->profile));
    else if (suspect.is_certain)
        suspect.remarks[1].text = sw_jit_case_text(
            jit, "What falls off its end is interpreted: loop %" PRIu64 " was entered %s times",
            root->id, sw_text_number(root->entries).text);
    sw_jit_case_accuse(jit, suspect);
}

static int compare_chains(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    return a->length != b->length ? (a->length < b->length) - (a->length > b->length)
                                  : (a->first > b->first) - (a->first < b->first);
}

void sw_jit_examine_chains(struct sw_jit_case *jit)
{
    const struct sw_jit_forest *forest = jit->forest;
    const struct sw_jit_trace *traces = forest->traces.items;
    SW_AUTO_FREE struct link *links = sw_alloc(forest->traces.count, sizeof *links);
    SW_AUTO_FREE struct chain *chains = sw_alloc(forest->traces.count, sizeof *chains);
    struct sw_map by_line = {0};
    for (uint32_t i = 0; i < forest->traces.count; i++) {
        const struct sw_jit_op *guard = guard_of(forest, &traces[i]);
        if (!guard || !guard->place)
            continue;
        uint32_t parent = traces[i].parent - 1;
        links[i] = continues(forest, guard_of(forest, &traces[parent]), guard)
                       ? (struct link){links[parent].depth + 1, links[parent].first}
                       : (struct link){1, i};
        if (!sw_map_get(&by_line, line_key(forest, guard)))
            sw_map_put(&by_line, line_key(forest, guard), by_line.count + 1);
        struct chain *chain = &chains[sw_map_get(&by_line, line_key(forest, guard)) - 1];
        chain->share += share_of_tests(jit, &traces[i]);
        if (links[i].depth > chain->length)
            *chain = (struct chain){&traces[i], &traces[links[i].first], links[i].depth,
                                    .share = chain->share};
    }
    /* The longest has the first claim on a function's time in the interpreter. */
    qsort(chains, by_line.count, sizeof *chains, compare_chains);
    SW_AUTO_FREE uint32_t *roots = sw_jit_case_roots(jit);
    for (size_t i = 0; i < by_line.count && chains[i].length >= LEAKING_CHAIN; i++)
        judge(jit, &chains[i], &traces[roots[chains[i].first - traces]]);
    sw_map_free(&by_line);
}
