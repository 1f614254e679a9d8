/* PyPy's JIT log as a forest: loops and function entries are roots, and bridges hang from guards.
 *
 * jitlog/reader.h fills one in; a zeroed forest is empty. Text is numbered in `strings`, as it was
 * logged, so a view makes it printable. A "position" is a byte offset in the log, which is its only
 * clock. Pointers into a forest hold once it is read. */
#pragma once

#include "base/cursor.h"
#include "base/string_table.h"

#define SW_JIT_AS_WRITTEN ((uint64_t)0) /* a position before any patch */
#define SW_JIT_AT_END UINT64_MAX

enum sw_jit_stage_kind {
    SW_JIT_NOOPT, /* as recorded */
    SW_JIT_OPT,   /* after the optimiser */
    SW_JIT_ASM,   /* as given to the assembler */
    SW_JIT_STAGE_COUNT,
};

/* One bytecode of the program. Equal ones share a number, and place 0 is nowhere. */
struct sw_jit_place {
    uint32_t file, scope, opcode; /* strings */
    uint32_t line, offset;
};

struct sw_jit_op {
    uint64_t descr_number;
    /* Strings, empty where there is none. Lists have commas between their items, and "-" is a hole
     * among fail arguments. Of these, only equal names are sure to have equal numbers. */
    uint32_t name, result, arguments, descr, fail_arguments;
    uint32_t place;        /* of the last merge point; in `asm`, of the `opt` operation behind it */
    uint32_t offset, size; /* `asm` only: its machine code, from the start of its range */
};

struct sw_jit_merge_point {
    uint32_t before; /* the index of the operation that follows it */
    uint32_t place;
};

/* A stage that is logged again, as `noopt` is for an unrolled loop, goes on in a new pass. */
struct sw_jit_pass {
    uint32_t first_op, first_point;
    uint32_t inputs; /* a string */
};

struct sw_jit_stage {
    SW_VECTOR(struct sw_jit_op) ops;
    SW_VECTOR(struct sw_jit_merge_point) points; /* the log has none for `asm` */
    SW_VECTOR(struct sw_jit_pass) passes;
};

/* Machine code. A prologue that is not logged comes before the first operation, and the last one's
 * bytes go on with the stubs through which failed guards leave. */
struct sw_jit_range {
    uint64_t start, end, position;
    uint32_t trace;              /* an index */
    uint32_t first_op, op_count; /* of `asm` */
    uint32_t code_offset;        /* where in the range `code` begins */
    SW_VECTOR(uint8_t) code;
};

struct sw_jit_label {
    uint32_t op; /* of `asm` */
    uint64_t passes;
};

enum sw_jit_role {
    SW_JIT_LOOP,
    SW_JIT_ENTRY,  /* a function from its start, which the log calls a bridge */
    SW_JIT_BRIDGE, /* leaves from a guard, which a late log may lack */
};

/* Links between traces are an index plus one, so 0 is none: see sw_jit_linked. */
struct sw_jit_trace {
    uint64_t id, position;
    uint64_t guard_number;    /* the descr number of the guard that a bridge leaves from */
    uint64_t stitch_position; /* 0 if it never was stitched */
    uint64_t entries;         /* its `e` or `b` counters */
    enum sw_jit_role role;
    bool says_loop; /* the log's own word: "loop" or "bridge" */
    bool aborted;
    uint32_t driver;                            /* a string */
    uint32_t place;                             /* where it starts */
    uint32_t parent, first_child, next_sibling; /* links; children are in the log's order */
    uint32_t parent_op;                         /* the guard, in the parent's `asm` */
    uint32_t redirect;                          /* + 1: the one that sends its callers elsewhere */
    uint32_t first_range, range_count;          /* in the forest's; rarely more than one */
    struct sw_jit_stage stages[SW_JIT_STAGE_COUNT];
    SW_VECTOR(struct sw_jit_label) labels;
    /* From sw_jit_credit. */
    uint64_t samples;
    uint64_t *op_samples; /* NULL, or one for each operation of `asm` */
};

/* Calls through the old descr reach the new one from `position` on. */
struct sw_jit_redirect {
    uint64_t old_number, new_number, target, position;
    uint32_t trace; /* a link */
};

/* A stub that stands for a function until that is compiled. */
struct sw_jit_callback {
    uint64_t descr_number;
};

struct sw_jit_forest {
    unsigned version;
    bool is_32_bit;
    bool is_x86;      /* of either width, by any of its names */
    uint32_t machine; /* a string */
    uint64_t size;    /* of the whole records that were read */
    struct sw_strings strings;
    SW_VECTOR(struct sw_jit_trace) traces; /* in the log's order */
    SW_VECTOR(struct sw_jit_range) ranges; /* likewise */
    SW_VECTOR(struct sw_jit_place) places; /* place N is at N - 1 */
    SW_VECTOR(struct sw_jit_redirect) redirects;
    SW_VECTOR(struct sw_jit_callback) callbacks;
    /* Sums by kind. PyPy writes counters last, so a log that is cut off has none. */
    struct {
        uint64_t records, entries, labels, bridges;
        uint64_t unowned; /* the part that names nothing in the log */
    } counters;
    bool has_samples;         /* set by whoever joins a profile, even if no sample hit a trace */
    uint64_t samples;         /* the sum over traces */
    uint64_t profile_samples; /* all of that profile's, compiled or not */
    struct sw_jit_index *index;
};

/* An operation of a trace's `asm` stage. Either may be NULL. */
struct sw_jit_site {
    const struct sw_jit_trace *trace;
    const struct sw_jit_op *op;
};

static inline const char *sw_jit_text(const struct sw_jit_forest *forest, uint32_t string)
{
    return sw_strings_get(&forest->strings, string);
}

static inline struct sw_jit_place sw_jit_place(const struct sw_jit_forest *forest, uint32_t place)
{
    return place ? forest->places.items[place - 1] : (struct sw_jit_place){0};
}

static inline const struct sw_jit_trace *sw_jit_linked(const struct sw_jit_forest *forest,
                                                       uint32_t link)
{
    return link ? &forest->traces.items[link - 1] : NULL;
}

const char *sw_jit_stage_name(enum sw_jit_stage_kind stage);
const char *sw_jit_role_name(enum sw_jit_role role); /* "loop", "entry" or "bridge" */

bool sw_jit_is_guard(const struct sw_jit_forest *forest, const struct sw_jit_op *op);

/* False for what only marks a spot or counts passes, and is no work of the program's. */
bool sw_jit_is_work(const struct sw_jit_forest *forest, const struct sw_jit_op *op);

/* NULL if there is none. */
const struct sw_jit_trace *sw_jit_find_id(const struct sw_jit_forest *forest, uint64_t id);

/* PyPy frees code and uses its memory again, so this is the last code that was put at the address
 * by `position`, or else the first after it. An address in a prologue has no `op`. */
struct sw_jit_site sw_jit_find_address(const struct sw_jit_forest *forest, uint64_t address,
                                       uint64_t position);

/* The range that holds an operation of `asm`, or NULL. */
const struct sw_jit_range *sw_jit_range_of(const struct sw_jit_forest *forest,
                                           struct sw_jit_site site);

/* Where an operation of `opt` or `asm` leads as of `position`: a guard to its bridge, a jump to its
 * label, a `call_assembler` through any redirects to the function. Only a label has an `op`. */
struct sw_jit_site sw_jit_follow(const struct sw_jit_forest *forest, struct sw_jit_site from,
                                 uint64_t position);

/* How often the trace's hottest part ran: its entries, or its passes over a label. */
uint64_t sw_jit_hotness(const struct sw_jit_trace *trace);

/* How often each operation of `asm` ran, for the caller to free: the last counter before it, less
 * what left through bridges since. Exits to the interpreter are not counted, so it is a ceiling. */
uint64_t *sw_jit_runs(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace);

/* Adds samples to a trace, and to the operation if there is one. */
void sw_jit_credit(struct sw_jit_forest *forest, struct sw_jit_site site, uint64_t samples);

void sw_jit_forest_free(struct sw_jit_forest *forest);
