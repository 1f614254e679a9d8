/* Objects and frames that the optimiser could not remove from hot code.
 *
 * It puts an allocation off until the object escapes, which may be at the loop's end. So the cost
 * is read from `asm`, what was allocated from `opt`, and the line that asked for it from `noopt`.
 */
#include "findings/jit_case.h"

#include "base/text.h"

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

typedef SW_VECTOR(struct expense) expenses;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool forces_frame(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *name = sw_jit_text(forest, op->name), *descr = sw_jit_text(forest, op->descr);
    /* The numbers of jit_force_virtual and jit_force_virtualizable. */
    return strstr(name, "call") && (strstr(descr, " OS=120>") || strstr(descr, " OS=121>"));
}

static bool allocates(const struct sw_jit_forest *forest, const struct sw_jit_op *op)
{
    const char *name = sw_jit_text(forest, op->name);
    return starts_with(name, "call_malloc") ||
           (starts_with(name, "call_") &&
            starts_with(sw_jit_text(forest, op->arguments), "ConstClass(malloc_"));
}

static uint64_t first_variable(const struct sw_jit_forest *forest, uint32_t list)
{
    const char *text = sw_jit_text(forest, list);
    return sw_hash_bytes(text, strcspn(text, ","));
}

/* Returns the index + 1 of the allocation that the operation is a part of, or 0. */
static size_t part_of(const struct sw_jit_forest *forest, const struct sw_jit_op *op,
                      const expenses *found, const struct sw_map *fresh)
{
    const char *name = sw_jit_text(forest, op->name);
    const struct expense *last = found->count ? &found->items[found->count - 1] : NULL;
    if (starts_with(name, "gc_store") || starts_with(name, "nursery_ptr") ||
        starts_with(name, "zero_array"))
        return sw_map_get(fresh, first_variable(forest, op->arguments));
    bool helps = starts_with(name, "cond_call_gc_wb") || starts_with(name, "load_from_gc_table");
    return helps && last && !last->forces && last->op->place == op->place ? found->count : 0;
}

static expenses find_expenses(const struct sw_jit_case *jit, const struct sw_jit_trace *trace)
{
    const struct sw_jit_forest *forest = jit->forest;
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    SW_AUTO_FREE double *shares = sw_jit_case_shares(jit, trace);
    expenses found = {0};
    struct sw_map fresh = {0}; /* a variable to its allocation + 1 */
    SW_VECTOR_EACH (op, &stage->ops) {
        bool forces = forces_frame(forest, op), begins = forces || allocates(forest, op);
        if (begins)
            SW_VECTOR_PUSH(&found, (struct expense){op, .forces = forces});
        size_t number = begins ? found.count : part_of(forest, op, &found, &fresh);
        if (number)
            found.items[number - 1].share += shares[op - stage->ops.items];
        if (number && !forces && op->result)
            sw_map_put(&fresh, first_variable(forest, op->result), number);
        if (strcmp(sw_jit_text(forest, op->name), "label") == 0)
            sw_map_free(&fresh);
    }
    sw_map_free(&fresh);
    return found;
}

static bool sets_field(const struct sw_jit_forest *forest, const struct sw_jit_op *op,
                       const char *field)
{
    return starts_with(sw_jit_text(forest, op->name), "setfield") &&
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

static bool share_line(const struct sw_jit_forest *forest, uint32_t one, uint32_t other)
{
    struct sw_jit_place a = sw_jit_place(forest, one), b = sw_jit_place(forest, other);
    return a.file == b.file && a.line == b.line;
}

#define SEVERAL_LINES UINT32_MAX

/* From the descr of each kind of object to the place that makes it, or SEVERAL_LINES. */
static struct sw_map find_makers(const struct sw_jit_forest *forest,
                                 const struct sw_jit_trace *trace)
{
    struct sw_map makers = {0};
    SW_VECTOR_EACH (op, &trace->stages[SW_JIT_NOOPT].ops) {
        if (!op->place || !starts_with(sw_jit_text(forest, op->name), "new"))
            continue;
        uint32_t known = sw_map_get(&makers, op->descr_number);
        bool differs = known == SEVERAL_LINES || (known && !share_line(forest, known, op->place));
        sw_map_put(&makers, op->descr_number, differs ? SEVERAL_LINES : op->place);
    }
    return makers;
}

/* What the allocations at one place are. */
struct contents {
    bool has_frame, frame_escapes;
    uint32_t maker; /* the place that asks for the largest object, or 0 */
};

static struct contents look_into(const struct sw_jit_forest *forest,
                                 const struct sw_jit_trace *trace, uint32_t place)
{
    static const char size_prefix[] = "<SizeDescr ";
    struct contents contents = {0};
    struct sw_map makers = find_makers(forest, trace);
    unsigned long largest = 0;
    SW_VECTOR_EACH (op, &trace->stages[SW_JIT_OPT].ops) {
        if (op->place != place)
            continue;
        contents.has_frame |= sets_field(forest, op, "PyFrame.inst_pycode ");
        contents.frame_escapes |= lets_frame_escape(forest, op);
        const char *descr = sw_jit_text(forest, op->descr);
        uint32_t maker = sw_map_get(&makers, op->descr_number);
        if (!maker || maker == SEVERAL_LINES || !starts_with(descr, size_prefix))
            continue;
        unsigned long size = strtoul(descr + strlen(size_prefix), NULL, 10);
        if (size > largest &&
            sw_jit_place(forest, maker).file == sw_jit_place(forest, place).file) {
            largest = size;
            contents.maker = maker;
        }
    }
    sw_map_free(&makers);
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

/* At the end of a loop's body, all that outlives the pass is allocated. */
static bool is_loop_edge(const struct sw_jit_forest *forest, uint32_t place)
{
    const char *opcode = sw_jit_text(forest, sw_jit_place(forest, place).opcode);
    return strstr(opcode, "JUMP") || strcmp(opcode, "FOR_ITER") == 0;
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
    uint32_t cause = is_forced ? place_of_escape(forest, trace) : contents.maker;
    cause = cause ? cause : place;
    struct sw_jit_suspect suspect = {
        is_forced ? SW_JIT_FAULT_FORCED_FRAME : SW_JIT_FAULT_ALLOCATION,
        sw_jit_case_line(jit, cause),
        expense->share,
        .remarks[0].text = describe(jit, trace, expense),
    };
    if (!share_line(forest, cause, place) && !is_loop_edge(forest, place)) {
        struct sw_jit_line line = sw_jit_case_line(jit, place);
        SW_AUTO_FREE char *name = sw_jit_line_name(line);
        suspect.remarks[1] =
            (struct sw_jit_remark){sw_jit_case_text(jit, "That happens at %s", name), line};
    }
    sw_jit_case_accuse(jit, suspect);
}

void sw_jit_examine_allocations(struct sw_jit_case *jit)
{
    const struct sw_jit_trace *traces = jit->forest->traces.items;
    SW_AUTO_FREE uint32_t *roots = sw_jit_case_roots(jit);
    for (size_t i = 0; i < jit->forest->traces.count; i++) {
        if (jit->profile && !traces[i].samples)
            continue;
        expenses found = find_expenses(jit, &traces[i]);
        SW_VECTOR_EACH (expense, &found)
            if (expense->share >= LEAST_SHARE && expense->op->place)
                judge(jit, &traces[i], expense, traces[roots[i]].role == SW_JIT_LOOP);
        SW_VECTOR_FREE(&found);
    }
}
