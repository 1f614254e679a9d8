/* The `asm` stage has no merge points, so its operations take their places from those of `opt`.
 *
 * Lowering keeps their order. It turns reads, writes and allocations into a few plain kinds, and
 * adds helpers between them. Guards and labels keep their descrs, so those match for certain, and a
 * wrong guess about the others ends at the next one. */
#include "jitlog/index.h"

#include <string.h>

enum kind {
    PLAIN,
    LOAD,
    STORE,
    ALLOCATION,
    COPY,
    HELPER,
    ANCHOR,
};

enum {
    MOST_DROPPED = 8 /* operations of `opt` in a row that leave nothing in `asm` */
};

static enum kind classify(const char *name)
{
    static const struct {
        const char *start;
        enum kind kind;
    } kinds[] = {
        {"guard_", ANCHOR},
        {"vec_guard_", ANCHOR},
        {"label", ANCHOR},
        {"jump", ANCHOR},
        {"gc_load", LOAD},
        {"get", LOAD},
        {"raw_load", LOAD},
        {"arraylen", LOAD},
        {"strlen", LOAD},
        {"strget", LOAD},
        {"strhash", LOAD},
        {"unicodelen", LOAD},
        {"unicodeget", LOAD},
        {"unicodehash", LOAD},
        {"gc_store", STORE},
        {"set", STORE},
        {"raw_store", STORE},
        {"strset", STORE},
        {"unicodeset", STORE},
        {"new", ALLOCATION},
        {"call_malloc", ALLOCATION},
        {"nursery_ptr", ALLOCATION},
        {"copy", COPY},
        {"load_", HELPER},
        {"cond_call_gc_wb", HELPER},
        {"zero_array", HELPER},
        {"check_memory_error", HELPER},
        {"increment_debug_counter", HELPER},
    };
    for (size_t i = 0; i < SW_COUNT(kinds); i++)
        if (*name == *kinds[i].start && strncmp(name, kinds[i].start, strlen(kinds[i].start)) == 0)
            return kinds[i].kind;
    return PLAIN;
}

struct walk {
    const struct sw_jit_forest *forest;
    const struct sw_jit_op *next, *end; /* of `opt` */
    struct sw_map kinds;                /* a name to its kind + 1 */
};

static enum kind kind_of(struct walk *walk, const struct sw_jit_op *op)
{
    uint64_t known = sw_map_get(&walk->kinds, op->name);
    if (!known)
        sw_map_put(&walk->kinds, op->name,
                   known = classify(sw_jit_text(walk->forest, op->name)) + 1);
    return known - 1;
}

static bool became(struct walk *walk, const struct sw_jit_op *from, const struct sw_jit_op *op)
{
    enum kind before = kind_of(walk, from), after = kind_of(walk, op);
    if (before == PLAIN || before == HELPER)
        return from->name == op->name;
    /* A large allocation and a copy become calls. */
    bool is_call = after == PLAIN && strncmp(sw_jit_text(walk->forest, op->name), "call_", 5) == 0;
    return before == after || (is_call && (before == ALLOCATION || before == COPY));
}

/* It passes all before the next anchor even if that is another one, so the walk stays linear. */
static const struct sw_jit_op *find_anchor(struct walk *walk, const struct sw_jit_op *op)
{
    int anchors = 0;
    while (walk->next < walk->end && kind_of(walk, walk->next) != ANCHOR)
        walk->next++;
    const struct sw_jit_op *end = walk->next + SW_MIN(walk->end - walk->next, 8 * MOST_DROPPED);
    for (const struct sw_jit_op *from = walk->next; from < end && anchors < MOST_DROPPED; from++) {
        if (from->descr_number == op->descr_number)
            return from;
        anchors += kind_of(walk, from) == ANCHOR;
    }
    return NULL;
}

static const struct sw_jit_op *find_origin(struct walk *walk, const struct sw_jit_op *op)
{
    enum kind kind = kind_of(walk, op);
    if (kind == ANCHOR)
        return find_anchor(walk, op);
    /* Lowering adds all but the plain kind of its own, so only that may pass over anything. */
    size_t reach = SW_MIN(walk->end - walk->next, kind == PLAIN ? MOST_DROPPED : 1);
    for (const struct sw_jit_op *from = walk->next; from < walk->next + reach; from++) {
        if (kind_of(walk, from) == ANCHOR)
            break;
        if (became(walk, from, op))
            return from;
    }
    return NULL;
}

static size_t last_pass_start(const struct sw_jit_stage *stage)
{
    return stage->passes.count ? stage->passes.items[stage->passes.count - 1].first_op : 0;
}

void sw_jit_place_lowered(const struct sw_jit_forest *forest, struct sw_jit_trace *trace)
{
    const struct sw_jit_stage *opt = &trace->stages[SW_JIT_OPT];
    struct sw_jit_stage *lowered = &trace->stages[SW_JIT_ASM];
    if (last_pass_start(opt) == opt->ops.count)
        return;
    struct walk walk = {forest, opt->ops.items + last_pass_start(opt),
                        .end = opt->ops.items + opt->ops.count};
    uint32_t place = walk.next->place;
    enum kind previous = PLAIN;
    for (size_t i = last_pass_start(lowered); i < lowered->ops.count; i++) {
        struct sw_jit_op *op = &lowered->ops.items[i];
        enum kind kind = kind_of(&walk, op);
        bool is_header = kind == STORE && previous == ALLOCATION;
        const struct sw_jit_op *origin = is_header ? NULL : find_origin(&walk, op);
        /* An added store finishes what came before it; other helpers prepare for what follows. */
        if (origin)
            place = origin->place, walk.next = origin + 1;
        else if (kind != STORE && walk.next < walk.end)
            place = walk.next->place;
        op->place = place;
        previous = kind;
    }
    sw_map_free(&walk.kinds);
}
