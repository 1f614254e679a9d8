/* Grows a forest from the log's records, in their order. reader.c takes the records apart.
 *
 * A function that returns false has met a record that cannot stand where it does. */
#pragma once

#include "jitlog/forest.h"

/* A bridge or a label, which a counter names by a descr number. */
struct sw_jit_owner {
    uint32_t link, label; /* the latter + 1 */
    uint32_t next;        /* + 1: a later one with the same number */
    bool is_credited;
};

/* Set `forest`, and zero the rest. */
struct sw_jit_builder {
    struct sw_jit_forest *forest;
    uint64_t position;          /* of the record */
    struct sw_jit_stage *stage; /* that operations go to, or NULL */
    bool follows_opt;           /* the pass before it was one of `opt` */
    bool has_range;             /* the pass has one, the forest's last */
    bool has_lost_code;         /* its pieces did not follow each other */
    uint32_t place;             /* of the pass's last merge point */
    uint32_t guard_place;       /* of the guard that the trace leaves from */
    uint32_t credited;          /* a link: the trace of the last counter */
    struct sw_map places;       /* by hash */
    struct sw_map anchors;      /* a descr number to the latest guard or label, as a packed site */
    struct sw_map starts;       /* an address to the latest trace that starts there */
    struct sw_map tokens;       /* the descr number of a call to the trace that it names */
    struct sw_map last_children;
    struct sw_map owners_by_number[2]; /* of bridges, of labels: the first and the last, each + 1 */
    SW_VECTOR(struct sw_jit_owner) owners;
};

void sw_jit_build_trace(struct sw_jit_builder *builder, uint64_t id, bool says_loop,
                        uint64_t guard_number, uint32_t driver);
bool sw_jit_build_stage(struct sw_jit_builder *builder, enum sw_jit_stage_kind kind);
bool sw_jit_build_inputs(struct sw_jit_builder *builder, uint32_t inputs);
bool sw_jit_build_range(struct sw_jit_builder *builder, uint64_t start, uint64_t end);
bool sw_jit_build_op(struct sw_jit_builder *builder, struct sw_jit_op op);
bool sw_jit_build_code(struct sw_jit_builder *builder, uint16_t offset, struct sw_bytes code);
bool sw_jit_build_merge_point(struct sw_jit_builder *builder, const struct sw_jit_place *place);
void sw_jit_build_stitch(struct sw_jit_builder *builder, uint64_t guard_number, uint64_t address);
void sw_jit_build_abort(struct sw_jit_builder *builder, uint64_t id);
bool sw_jit_build_counter(struct sw_jit_builder *builder, uint64_t key, int kind, uint64_t count);
void sw_jit_build_redirect(struct sw_jit_builder *builder, struct sw_jit_redirect redirect);

/* Completes the forest, and frees the rest. */
void sw_jit_build_end(struct sw_jit_builder *builder);
