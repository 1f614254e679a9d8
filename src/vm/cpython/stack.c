#include "vm/cpython/stack.h"

/* The offset of a frame that is not shown. Other negative offsets mean that it has not begun. */
#define HIDDEN INT64_MIN

enum {
    CONFIRMATION_LIFE_NS = 50000,
    /* A moving thread's stack is often torn, so one misfit is no reason to suspect the cache. */
    DOUBTS_WHILE_MOVING = 3,
    PAGE_SIZE = 4096,
    CHUNK_HEADER_LIMIT = 64,
};

struct inspection {
    struct sw_cpython_walk walk;
    struct sw_codes *codes;
    struct sw_cpython_frame callee; /* the frame seen last */
    struct sw_code *code;           /* and its code */
};

/* Python frames lie end to end in a chunk, unless the callee begins a new one. */
static bool is_adjacent(const struct sw_cpython_layout *layout, const struct sw_code *code,
                        uint64_t caller, uint64_t callee)
{
    uint64_t slots = (uint64_t)code->header.local_count + (uint64_t)code->header.stack_size;
    return callee == caller + layout->frame.locals + 8 * slots ||
           callee % PAGE_SIZE < CHUNK_HEADER_LIMIT || callee - caller >= PAGE_SIZE;
}

/* A frame that has returned stays in memory, and its slot is soon another function's. */
static bool fits_moving_stack(const struct inspection *inspection, const struct sw_code *code,
                              struct sw_cpython_frame *frame)
{
    const struct sw_cpython_frame *callee = &inspection->callee;
    char instruction = code->instructions[frame->offset / 2];
    if (!inspection->walk.depth && instruction == SW_INSTRUCTION_RETURNS)
        frame->offset = HIDDEN;
    if (!frame->runs_callee)
        return true;
    if (instruction == SW_INSTRUCTION_RETURNS)
        return false;
    /* throw() links generators in under whichever instruction called it. */
    if (callee->in_generator)
        return true;
    return instruction != SW_INSTRUCTION_OTHER &&
           (frame->in_generator ||
            is_adjacent(inspection->walk.layout, code, frame->address, callee->address));
}

static bool fits(const struct inspection *inspection, struct sw_code *code,
                 struct sw_cpython_frame *frame)
{
    if (!code->instructions)
        return frame->offset >= -2;
    if (frame->copy_id)
        frame->offset =
            sw_codes_offset_in_copy(inspection->codes, code, frame->copy_id, frame->offset);
    if (frame->offset < -2 || frame->offset >= 2 * (int64_t)code->header.unit_count ||
        frame->offset % 2)
        return false;
    if (frame->offset < 2 * (int64_t)code->header.first_traceable && !frame->in_generator) {
        /* The shim under an inlined __init__ is the one incomplete frame that runs a callee. */
        bool is_shim = (uint64_t)code->header.first_traceable >= code->header.unit_count;
        frame->offset = HIDDEN;
        return is_shim || !frame->runs_callee || !inspection->walk.moving ||
               inspection->callee.in_generator;
    }
    return !inspection->walk.moving || frame->offset < 0 ||
           fits_moving_stack(inspection, code, frame);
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
        sw_codes_question(inspection->codes, code);
        if (sw_codes_confirm(inspection->codes, 0))
            return false;
        code = load(inspection, frame->code);
        frame->offset = offset;
        if (!code || !fits(inspection, code, frame))
            return false;
    }
    inspection->code = code;
    inspection->callee = *frame;
    return true;
}

bool sw_cpython_stack_copy(struct sw_codes *codes, struct sw_reader *live,
                           const struct sw_cpython_state *states, size_t count, bool moving,
                           struct sw_vm_stack *stack)
{
    sw_codes_trim(codes);
    struct inspection inspection = {
        .walk = {&codes->heap->runtime->layout, live, stack, moving, inspect, 0},
        .codes = codes,
    };
    for (size_t i = 0; i < count; i++)
        if (!sw_cpython_walk_state(&inspection.walk, &states[i]))
            return false;
    sw_cpython_walk_finish(&inspection.walk);
    return true;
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

bool sw_cpython_stack_resolve(struct sw_codes *codes, const struct sw_vm_stack *stack,
                              uint64_t now_ns, struct sw_vm_place *places)
{
    bool all_known = true;
    for (size_t i = 0; i < stack->count; i++) {
        struct sw_code *code = sw_codes_get(codes, stack->frames[i].code);
        if (!code) {
            all_known = false;
            break;
        }
        if (code->is_fresh)
            code->confirmed_ns = now_ns;
        else if (!code->confirmed_ns || now_ns - code->confirmed_ns >= CONFIRMATION_LIFE_NS)
            sw_codes_question(codes, code);
        code->is_fresh = false;
        code->doubts = 0;
        places[i] = place_of(code, stack->frames[i].offset);
    }
    return sw_codes_confirm(codes, now_ns) && all_known;
}
