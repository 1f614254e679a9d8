#include "vm/cpython/stack.h"

#include "base/clock.h"

/* The offset of a frame that is not shown. Other negative offsets mean that it has not begun. */
#define HIDDEN INT64_MIN

enum {
    CONFIRMATION_LIFE_NS = 50000,
    /* A moving thread's stack is often torn, so one misfit is no reason to suspect the cache. */
    DOUBTS_WHILE_MOVING = 3,
    PAGE_SIZE = 4096,
    CHUNK_HEADER_LIMIT = 64,
    DRIFT_LIMIT = 32, /* calls or returns between two reads */
    STEADY_READS = 12,
    STAGGER_NS = 70,
    STEADY_STREAK = 4,
    DOUBTS_OF_A_ROOT = 8,
};

struct inspection {
    struct sw_cpython_walk walk;
    struct sw_codes *codes;
    struct callee {
        uint64_t address, previous;
        enum sw_cpython_owner owner;
    } callee;             /* the frame seen last */
    struct sw_code *code; /* and its code */
};

/* Frames lie end to end in a chunk of the data stack. */
static uint64_t end_of(const struct inspection *inspection, const struct sw_code *code,
                       const struct sw_cpython_frame *frame)
{
    uint64_t slots = (uint64_t)code->header.local_count + (uint64_t)code->header.stack_size;
    return frame->address + inspection->walk.layout->frame.locals + SW_WORD_SIZE * slots;
}

/* The instruction on which a frame of the data stack stands, if it has begun and is of known code.
 * From 3.14 on, a frame that has returned has no code. */
static char instruction_of(const struct inspection *inspection,
                           const struct sw_cpython_frame *frame, struct sw_code **code)
{
    if (frame->owner != SW_OWNER_THREAD)
        return SW_INSTRUCTION_UNKNOWN;
    if (!frame->code)
        return SW_INSTRUCTION_RETURNS;
    *code = sw_codes_get(inspection->codes, frame->code);
    if (!*code)
        return SW_INSTRUCTION_UNKNOWN;
    int64_t offset = frame->offset;
    if (frame->copy_id)
        offset = sw_codes_offset_in_copy(inspection->codes, *code, frame->copy_id, offset);
    if (offset < 0 || offset / 2 < (*code)->header.first_traceable ||
        (uint64_t)offset / 2 >= (*code)->header.unit_count)
        return SW_INSTRUCTION_UNKNOWN;
    return (*code)->instructions[offset / 2];
}

/* A running thread calls and returns between the reads of its top pointer and of its frames. To
 * believe the pointer, or to retry until it fits, would favour shallow stacks, so the frames
 * decide: we step down from those that have returned, and up into callees that have begun. */
static uint64_t choose_top(struct sw_cpython_walk *walk, uint64_t address)
{
    const struct inspection *inspection = (struct inspection *)walk;
    struct sw_cpython_frame frame;
    struct sw_code *code = NULL;
    char instruction = SW_INSTRUCTION_RETURNS;
    for (int step = 0; instruction == SW_INSTRUCTION_RETURNS; step++) {
        if (!sw_cpython_read_frame(walk->layout, walk->reader, address, &frame))
            return address;
        instruction = instruction_of(inspection, &frame, &code);
        if (step == DRIFT_LIMIT || (frame.is_entry && instruction == SW_INSTRUCTION_RETURNS))
            return address;
        if (!step && instruction == SW_INSTRUCTION_RETURNS)
            inspection->codes->left_out = frame.code;
        address = frame.previous;
    }
    for (int step = 0;
         step < DRIFT_LIMIT && instruction == SW_INSTRUCTION_CALLS && !frame.has_no_callee;
         step++) {
        struct sw_cpython_frame callee;
        if (!sw_cpython_read_frame(walk->layout, walk->reader, end_of(inspection, code, &frame),
                                   &callee) ||
            callee.previous != frame.address || callee.is_entry)
            break;
        instruction = instruction_of(inspection, &callee, &code);
        if (instruction == SW_INSTRUCTION_CALLS || instruction == SW_INSTRUCTION_OTHER)
            frame = callee;
    }
    return frame.address;
}

/* A frame that has returned stays in memory, and its place is soon another function's. */
static inline bool can_run_callee(const struct inspection *inspection, const struct sw_code *code,
                                  const struct sw_cpython_frame *frame)
{
    const struct callee *callee = &inspection->callee;
    char instruction = code->instructions[frame->offset / 2];
    /* throw() links generators in under whichever instruction called it. */
    if (callee->owner == SW_OWNER_GENERATOR)
        return instruction != SW_INSTRUCTION_RETURNS;
    if (instruction != SW_INSTRUCTION_CALLS && instruction != SW_INSTRUCTION_UNKNOWN)
        return false;
    bool begins_chunk = callee->address % PAGE_SIZE < CHUNK_HEADER_LIMIT ||
                        callee->address - frame->address >= PAGE_SIZE;
    return frame->owner == SW_OWNER_GENERATOR || begins_chunk ||
           callee->address == end_of(inspection, code, frame);
}

static inline __attribute__((always_inline)) bool
fits(const struct inspection *inspection, struct sw_code *code, struct sw_cpython_frame *frame)
{
    if (!code->instructions)
        return frame->offset >= -2;
    if (frame->copy_id)
        frame->offset =
            sw_codes_offset_in_copy(inspection->codes, code, frame->copy_id, frame->offset);
    if (frame->offset < -2 || frame->offset >= 2 * (int64_t)code->header.unit_count ||
        frame->offset % 2)
        return false;
    if (frame->offset < 2 * (int64_t)code->header.first_traceable &&
        frame->owner != SW_OWNER_GENERATOR) {
        /* The shim under an inlined __init__ is the one incomplete frame that runs a callee. */
        bool is_shim = (uint64_t)code->header.first_traceable >= code->header.unit_count;
        frame->offset = HIDDEN;
        return is_shim || !frame->runs_callee || !inspection->walk.moving ||
               inspection->callee.owner == SW_OWNER_GENERATOR;
    }
    return !inspection->walk.moving || !frame->runs_callee || frame->offset < 0 ||
           can_run_callee(inspection, code, frame);
}

/* Whether a frame stays where it was seen, for much longer than a copy takes. */
static bool is_steady(const struct inspection *inspection, uint64_t address, uint64_t code,
                      int64_t raw_offset)
{
    struct sw_reader *reader = &inspection->codes->heap->memory->reader;
    for (int i = 0; i < STEADY_READS; i++) {
        /* Evenly spaced reads can fall in step with a loop, which then seems to stand still. */
        for (uint64_t until_ns = sw_now_ns() + (uint64_t)i * STAGGER_NS; sw_now_ns() < until_ns;)
            ;
        struct sw_cpython_frame now;
        if (!sw_cpython_read_frame(inspection->walk.layout, reader, address, &now) ||
            now.code != code || now.offset != raw_offset)
            return false;
    }
    return true;
}

/* A caller that was read too early or too late is put back on the call that names its callee. To
 * take the sample again instead would favour shallow stacks. A function can also be called under
 * another name, so a caller that stands still is believed. */
static bool settle_call(const struct inspection *inspection, struct sw_code *code,
                        struct sw_cpython_frame *frame, int64_t raw_offset)
{
    struct sw_known_call call = {frame->offset, inspection->code->function};
    for (size_t i = 0; i < SW_COUNT(code->known_calls); i++)
        if (code->known_calls[i].offset == call.offset &&
            code->known_calls[i].callee == call.callee)
            return true;
    int line = call.offset < 0 ? 0 : sw_lines_at(&code->lines, (uint32_t)call.offset);
    int64_t better = call.offset;
    enum sw_call_verdict verdict =
        sw_call_sites_judge(sw_codes_call_sites(inspection->codes, code), call.offset, line,
                            call.callee->name, &better);
    /* A frame object names its caller itself, so the two do belong together. */
    if (verdict == SW_CALL_STRANGER && !frame->runs_callee)
        verdict = SW_CALL_PLAUSIBLE;
    if (verdict != SW_CALL_PLAUSIBLE) {
        if (verdict == SW_CALL_OVER ||
            !is_steady(inspection, frame->address, frame->code, raw_offset)) {
            code->steady_streak = 0;
            frame->offset = better;
            return verdict != SW_CALL_STRANGER;
        }
        /* The thread may have been interrupted just after a torn copy, but not time after time. */
        if (++code->steady_streak < STEADY_STREAK)
            return true;
        code->steady_streak = 0;
    }
    code->known_calls[1] = code->known_calls[0];
    code->known_calls[0] = call;
    return true;
}

/* Whether the frame seen last may have been called by name from this one. */
static bool has_plain_callee(const struct inspection *inspection,
                             const struct sw_cpython_frame *frame)
{
    return inspection->code && !inspection->code->is_generator && frame->offset != HIDDEN &&
           inspection->callee.previous == frame->address;
}

static struct sw_code *load(struct inspection *inspection, uint64_t address)
{
    struct sw_code *code = sw_codes_load(inspection->codes, address);
    if (code)
        code->is_fresh = !inspection->walk.moving;
    return code;
}

static bool inspect(struct sw_cpython_walk *walk, struct sw_cpython_frame *frame)
{
    struct inspection *inspection = (struct inspection *)walk;
    struct sw_code *code = inspection->code;
    if (!code || code->address != frame->code) {
        code = sw_codes_get(inspection->codes, frame->code);
        if (code)
            code->is_fresh = false;
        else
            code = load(inspection, frame->code);
    }
    if (!code)
        return false;
    int64_t offset = frame->offset;
    if (!fits(inspection, code, frame)) {
        /* The fault may be ours: the entry may describe what used to be at this address. */
        if (walk->moving && ++code->doubts < DOUBTS_WHILE_MOVING)
            return false;
        if (inspection->code == code)
            inspection->code = NULL;
        sw_codes_question(inspection->codes, code);
        if (sw_codes_confirm(inspection->codes, 0))
            return false;
        code = load(inspection, frame->code);
        frame->offset = offset;
        if (!code || !fits(inspection, code, frame))
            return false;
    }
    if (walk->moving && has_plain_callee(inspection, frame) &&
        !settle_call(inspection, code, frame, offset))
        return false;
    inspection->code = code;
    inspection->callee.address = frame->address;
    inspection->callee.previous = frame->previous;
    inspection->callee.owner = frame->owner;
    return true;
}

bool sw_cpython_stack_copy(struct sw_codes *codes, struct sw_reader *live,
                           const struct sw_cpython_state *states, size_t count, bool moving,
                           struct sw_vm_stack *stack)
{
    sw_codes_trim(codes);
    codes->left_out = 0;
    struct inspection inspection = {
        .walk = {&codes->heap->runtime->layout, live, stack, moving, inspect, NULL, 0},
        .codes = codes,
    };
    if (moving && inspection.walk.layout->opcode_kinds)
        inspection.walk.choose_top = choose_top;
    bool whole = true;
    for (size_t i = 0; i < count && whole; i++)
        whole = sw_cpython_walk_state(&inspection.walk, &states[i]);
    sw_cpython_walk_finish(&inspection.walk);
    /* A generator that has yielded meanwhile has lost its caller. Few threads begin in one. */
    return whole && !(moving && inspection.code && inspection.code->is_generator &&
                      ++inspection.code->doubts < DOUBTS_OF_A_ROOT);
}

static struct sw_vm_place place_of(struct sw_code *code, int64_t offset)
{
    if (offset == HIDDEN)
        return (struct sw_vm_place){0};
    if (offset < 0)
        return (struct sw_vm_place){code->function, code->header.first_line};
    if (offset != code->last_offset) {
        code->last_offset = (uint32_t)offset;
        code->last_line = sw_lines_at(&code->lines, code->last_offset);
    }
    return (struct sw_vm_place){code->function, code->last_line};
}

static void question_if_due(struct sw_codes *codes, struct sw_code *code, uint64_t now_ns)
{
    if (code->is_fresh)
        code->confirmed_ns = now_ns;
    else if (!code->confirmed_ns || now_ns - code->confirmed_ns >= CONFIRMATION_LIFE_NS)
        sw_codes_question(codes, code);
    code->is_fresh = false;
    code->doubts = 0;
}

bool sw_cpython_stack_resolve(struct sw_codes *codes, const struct sw_vm_stack *stack,
                              uint64_t now_ns, struct sw_vm_place *places)
{
    struct sw_code *left_out = sw_codes_get(codes, codes->left_out);
    if (left_out)
        question_if_due(codes, left_out, now_ns);
    bool all_known = true;
    struct sw_code *code = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        if (!code || code->address != stack->frames[i].code) {
            code = sw_codes_get(codes, stack->frames[i].code);
            all_known = code;
            if (!code)
                break;
            question_if_due(codes, code, now_ns);
        }
        places[i] = place_of(code, stack->frames[i].offset);
    }
    return sw_codes_confirm(codes, now_ns) && all_known;
}
