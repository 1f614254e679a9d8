#include "capture/unwinding.h"

#include "walk/generated_code.h"

enum {
    RESUME_LIMIT = 64,
    EVALUATOR_FRAME_LIMIT = 1024, /* bytes from an anchor to the return address above it */
    SCAN_LIMIT = 8192,            /* bytes to search for a frame where there is no anchor */
};

struct walk {
    struct sw_unwinder unwinder;
    struct sw_unwinding *result;
    const struct sw_raw_sample *sample;
    struct sw_code_map *code;
    uint64_t now_ns;
};

static const struct sw_module *find_module(void *space, uint64_t address)
{
    struct sw_region *region = sw_space_region(space, address);
    return region ? sw_space_module(space, region) : NULL;
}

static bool is_return_address(struct walk *walk, uint64_t address)
{
    struct sw_space *space = walk->unwinder.context;
    struct sw_region *region = sw_space_region(space, address - 1);
    return sw_code_map_find(walk->code, address - 1, walk->now_ns) ||
           (region && !sw_space_module(space, region)) ||
           sw_unwind_is_return_address(&walk->unwinder, address);
}

static bool leave_compiled(struct walk *walk, struct sw_native_frame *frame,
                           struct sw_registers *caller)
{
    const struct sw_vm_jit *jit = frame->module ? NULL : walk->result->jit;
    bool is_left = false;
    for (int guess = 0; jit && !is_left && jit->leave(walk->sample, guess, frame, caller); guess++)
        is_left = is_return_address(walk, caller->value[SW_REGISTER_PC]);
    frame->cfa = is_left ? frame->cfa : 0;
    return is_left;
}

/* Only code that has a name is known to be a function's, and where that starts. */
static bool leave_generated(struct sw_unwinder *unwinder, struct sw_native_frame *frame,
                            struct sw_registers *caller)
{
    struct walk *walk = (struct walk *)unwinder;
    struct sw_space *space = unwinder->context;
    uint64_t address = sw_space_original(space, frame->address);
    struct sw_named_code *named = sw_code_map_find(walk->code, address, walk->now_ns);
    if (!named && !walk->result->jit)
        return false;
    if (!sw_space_region(space, address)) /* a library may have taken its place */
        space->unknown_address = address;
    if (!named)
        return leave_compiled(walk, frame, caller);
    bool after_call = frame->registers.value[SW_REGISTER_PC] != frame->address;
    struct sw_unwind_row rows[SW_GUESS_LIMIT];
    size_t count = sw_generated_code_guess(sw_code_map_reader(walk->code, named), named->start,
                                           address + after_call, after_call, rows);
    struct sw_stack_copies copies = {unwinder->copies, unwinder->copy_count};
    for (size_t i = 0; i < count; i++)
        if (sw_unwind_step(&rows[i], copies, &frame->registers, caller, &frame->cfa) ==
                SW_STEP_DONE &&
            is_return_address(walk, caller->value[SW_REGISTER_PC]))
            return true;
    frame->cfa = 0;
    return false;
}

static const struct sw_stack_copy *copy_holding(const struct sw_raw_sample *sample,
                                                uint64_t address)
{
    for (size_t i = 0; i < SW_COUNT(sample->stack); i++) {
        const struct sw_stack_copy *copy = &sample->stack[i];
        if (copy->size >= SW_WORD_SIZE && address - copy->address <= copy->size - SW_WORD_SIZE)
            return copy;
    }
    return NULL;
}

/* The oldest evaluator's anchor, if that lies beyond the frames unwound so far; or 0. */
static uint64_t unreached_anchor(const struct walk *walk)
{
    const struct sw_native_frame *last = &walk->unwinder.frames[walk->unwinder.count - 1];
    const struct sw_vm_stack *vm = &walk->sample->vm;
    size_t count = vm->count;
    while (count && !sw_anchor_is_address(vm->frames[count - 1].anchor_kind))
        count--;
    uint64_t anchor = count ? vm->frames[count - 1].anchor : 0;
    return anchor > last->registers.value[SW_REGISTER_SP] ? anchor : 0;
}

/* An end cannot be true while the same stack holds older VM frames. */
static enum sw_unwind_end unwind_from(struct walk *walk, const struct sw_registers *registers,
                                      bool after_call)
{
    enum sw_unwind_end end = sw_unwind(&walk->unwinder, registers, after_call);
    uint64_t anchor = end == SW_UNWIND_COMPLETE ? unreached_anchor(walk) : 0;
    bool is_early = anchor && copy_holding(walk->sample, anchor) == walk->sample->stack;
    return is_early ? SW_UNWIND_LOST : end;
}

/* Supposes that a return address lies at `slot`, and unwinds from there. A stale one rarely leads
 * all the way out, so unless it is `trusted` it has to. */
static bool resume_at(struct walk *walk, uint64_t slot, bool trusted, enum sw_unwind_end *end)
{
    struct sw_registers registers;
    if (!sw_unwind_return_through(&walk->unwinder, slot, &registers) ||
        !sw_unwind_is_return_address(&walk->unwinder, registers.value[SW_REGISTER_PC]))
        return false;
    size_t before = walk->unwinder.count;
    enum sw_unwind_end reached = unwind_from(walk, &registers, true);
    if (!trusted && reached != SW_UNWIND_COMPLETE) {
        walk->unwinder.count = before;
        return false;
    }
    *end = reached;
    return true;
}

static bool resume_by_scan(struct walk *walk, uint64_t from, size_t size, enum sw_unwind_end *end)
{
    for (uint64_t slot = from - from % SW_WORD_SIZE; slot < from + size; slot += SW_WORD_SIZE)
        if (resume_at(walk, slot, false, end))
            return true;
    return false;
}

/* Goes on from the first evaluator above `sp` that has an anchor in `copy`, and returns that. */
static uint64_t resume_at_anchor(struct walk *walk, uint64_t sp, const struct sw_stack_copy *copy,
                                 enum sw_unwind_end *end)
{
    const struct sw_vm_stack *vm = &walk->sample->vm;
    /* Only a call that pushes its return address leaves it at the top of the frame. */
    uint64_t distance = SW_LINK_REGISTER_BIT ? 0 : walk->result->anchor_distance;
    for (size_t i = 0, tries = 0; i < vm->count && tries < RESUME_LIMIT; i++) {
        uint64_t anchor = vm->frames[i].anchor;
        if (!sw_anchor_is_address(vm->frames[i].anchor_kind) || anchor < sp ||
            copy_holding(walk->sample, anchor) != copy)
            continue;
        if ((distance && resume_at(walk, anchor + distance - SW_WORD_SIZE, true, end)) ||
            resume_by_scan(walk, anchor, EVALUATOR_FRAME_LIMIT, end))
            return anchor;
        tries++;
    }
    return 0;
}

/* Appends a stand-in for the frames from `sp` up, and then the next frames that can be had. */
static bool bridge(struct walk *walk, uint64_t sp, enum sw_unwind_end *end)
{
    struct sw_unwinder *unwinder = &walk->unwinder;
    struct sw_native_frame *missing = &unwinder->frames[unwinder->count++];
    *missing =
        (struct sw_native_frame){.cfa = UINT64_MAX, .function_start = *end != SW_UNWIND_LOST};
    missing->registers.value[SW_REGISTER_SP] = sp;
    if (unwinder->count + 1 >= unwinder->capacity)
        return false;
    const struct sw_stack_copy *inner = &walk->sample->stack[0];
    const struct sw_stack_copy *outer = &walk->sample->stack[1];
    uint64_t anchor = resume_at_anchor(walk, sp, inner, end);
    bool resumed = anchor || (outer->size && sp < outer->address &&
                              resume_by_scan(walk, outer->address, SCAN_LIMIT, end));
    if (!resumed && !(anchor = resume_at_anchor(walk, sp, outer, end)))
        return false;
    /* The anchor's frames are older than what is missing, so the stand-in must not hold it. */
    missing->cfa = anchor ? anchor : missing[1].registers.value[SW_REGISTER_SP];
    return true;
}

/* Code in no known mapping may be a library that was loaded since the maps were read. */
static void note_unknown_code(struct sw_space *space, const struct sw_unwinder *unwinder)
{
    for (size_t i = 0; i < unwinder->count; i++) {
        const struct sw_native_frame *frame = &unwinder->frames[i];
        if (!frame->module && !sw_frame_is_missing(frame) &&
            !sw_space_region(space, frame->address))
            space->unknown_address = frame->address;
    }
}

static bool is_bare_c_library(const struct sw_native_frame *frame)
{
    return frame->module && !frame->function_start &&
           ((const struct sw_region *)frame->module)->file->starts_threads;
}

/* musl has no rules, and so does not say where a stack ends. It does end if the library has called
 * other code, and no Python frame is older. */
static bool has_reached_start(const struct walk *walk)
{
    const struct sw_native_frame *frames = walk->unwinder.frames;
    const struct sw_native_frame *last = &frames[walk->unwinder.count - 1], *frame = last;
    while (frame > frames && is_bare_c_library(frame))
        frame--;
    return frame != last && !is_bare_c_library(frame) && !unreached_anchor(walk);
}

/* The C library leaves the instructions after clone undescribed: the parent's return address is at
 * sp, and the new thread has no caller. */
static void leave_clone(struct walk *walk, enum sw_unwind_end *end)
{
    struct sw_native_frame *frame = walk->unwinder.frames;
    if (walk->unwinder.count != 1 || !is_bare_c_library(frame))
        return;
    uint64_t sp = frame->registers.value[SW_REGISTER_SP];
    if (resume_at(walk, sp, false, end))
        frame->cfa = frame[1].registers.value[SW_REGISTER_SP];
    else if (!walk->sample->vm.count)
        *end = SW_UNWIND_COMPLETE;
}

static void unwind_once(struct sw_unwinding *result, struct sw_space *space,
                        struct sw_code_map *code, const struct sw_raw_sample *sample,
                        uint64_t now_ns)
{
    struct walk walk = {
        {find_module, space, sample->stack, sample->stack[1].size ? 2 : 1, result->frames, 0,
         SW_NATIVE_DEPTH_LIMIT - 1, leave_generated},
        result,
        sample,
        code,
        now_ns,
    };
    struct sw_unwinder *unwinder = &walk.unwinder;
    enum sw_unwind_end end = unwind_from(&walk, &sample->registers, false);
    if (end == SW_UNWIND_LOST)
        leave_clone(&walk, &end);
    if (end == SW_UNWIND_LOST && has_reached_start(&walk))
        end = SW_UNWIND_COMPLETE;
    result->has_gap = false;
    result->copy_too_short = end == SW_UNWIND_OFF_COPY;
    bool lost = false;
    for (int gaps = 0; end != SW_UNWIND_COMPLETE && gaps < RESUME_LIMIT; gaps++) {
        const struct sw_native_frame *last = &unwinder->frames[unwinder->count - 1];
        lost |= end == SW_UNWIND_LOST;
        result->has_gap |= end == SW_UNWIND_LOST && last->module;
        if (!bridge(&walk, SW_MAX(last->cfa, last->registers.value[SW_REGISTER_SP]), &end))
            break;
    }
    result->count = unwinder->count;
    result->complete = end == SW_UNWIND_COMPLETE;
    if (lost)
        note_unknown_code(space, unwinder);
}

void sw_unwinding_run(struct sw_unwinding *unwinding, struct sw_space *space,
                      struct sw_code_map *code, const struct sw_raw_sample *sample, uint64_t now_ns)
{
    if (!unwinding->frames)
        unwinding->frames = sw_alloc(SW_NATIVE_DEPTH_LIMIT, sizeof *unwinding->frames);
    unwind_once(unwinding, space, code, sample, now_ns);
    if (sw_space_learn(space, now_ns))
        unwind_once(unwinding, space, code, sample, now_ns);
}

void sw_unwinding_free(struct sw_unwinding *unwinding)
{
    free(unwinding->frames);
}
