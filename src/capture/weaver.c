#include "capture/weaver.h"

#include <string.h>

/* Frames of both kinds are numbered innermost first. The host of a VM frame is the number of the C
 * frame that it follows; the count of C frames stands for "before them all". */

static const struct sw_region *region_of(const struct sw_native_frame *frame)
{
    return (const struct sw_region *)frame->module;
}

static bool in_vm_binary(const struct sw_vm *vm, const struct sw_native_frame *frame)
{
    return vm && frame->module && frame->module->binary == vm->binary;
}

static bool is_evaluator(struct sw_vm *vm, const struct sw_native_frame *frame)
{
    return in_vm_binary(vm, frame) && vm->kind->is_evaluator(vm, frame->address);
}

/* The frame below `outer` that owns the anchor's address, or else the last one that is above it. */
static size_t host_by_address(struct sw_unwinding *native, size_t outer, uint64_t anchor)
{
    for (size_t i = SW_MIN(outer + 1, native->count); i-- > 0;) {
        const struct sw_native_frame *frame = &native->frames[i];
        if (anchor >= frame->registers.value[SW_REGISTER_SP] && anchor < frame->cfa) {
            if (!sw_frame_is_missing(frame))
                native->anchor_distance = frame->cfa - anchor;
            return i;
        }
        if (frame->cfa && frame->cfa <= anchor)
            return SW_MIN(i + 1, outer);
    }
    return outer;
}

static bool holds_pointer(const struct sw_native_frame *frame, uint64_t pointer)
{
    for (int i = 0; i < SW_CALLEE_SAVED_COUNT; i++)
        if (frame->registers.known >> i & 1 && frame->registers.value[i] == pointer)
            return true;
    return false;
}

/* The evaluator below `outer` that runs the VM frame at `pointer`. The search runs from the oldest,
 * because an evaluator that is just being entered still has its caller's registers. */
static size_t host_by_register(struct sw_vm *vm, const struct sw_unwinding *native, size_t outer,
                               uint64_t pointer)
{
    enum {
        LOOK_AHEAD = 8 /* evaluators that own nothing: leaving, or another greenlet's */
    };
    size_t fallback = outer;
    bool in_gap = outer < native->count && sw_frame_is_missing(&native->frames[outer]);
    for (size_t i = outer, passed = 0; i-- > 0 && passed < LOOK_AHEAD;) {
        const struct sw_native_frame *frame = &native->frames[i];
        bool evaluates = is_evaluator(vm, frame);
        if (evaluates && holds_pointer(frame, pointer))
            return i;
        /* With no match, it is in a missing stretch, or in an evaluator that has not loaded it.
         * A JIT's tracer runs frames that have no evaluator. */
        bool may_host = (evaluates && !vm->kind->jit) || sw_frame_is_missing(frame);
        if (may_host && fallback == outer && !in_gap)
            fallback = i;
        passed += evaluates;
    }
    return fallback;
}

static void find_hosts(struct sw_weaver *weaver, struct sw_vm *vm, const struct sw_vm_stack *stack)
{
    struct sw_unwinding *native = &weaver->unwinding;
    SW_VECTOR_RESERVE(&weaver->hosts, stack->count);
    size_t host = native->count;
    for (size_t i = stack->count; i-- > 0;) {
        const struct sw_vm_frame *frame = &stack->frames[i];
        if (sw_anchor_is_address(frame->anchor_kind))
            host = host_by_address(native, host, frame->anchor);
        else if (frame->anchor_kind == SW_ANCHOR_REGISTER)
            host = host_by_register(vm, native, host, frame->anchor);
        weaver->hosts.items[i] = host;
    }
    if (vm && !vm->binary) /* its anchors may lie in any function */
        native->anchor_distance = 0;
}

static void add_marker(struct sw_weaver *weaver, enum sw_marker marker)
{
    SW_VECTOR_PUSH(&weaver->places, sw_marker_place(marker, 0));
}

static void add_unfolded_frame(struct sw_weaver *weaver, struct sw_process *process, size_t index)
{
    struct sw_vm_place vm_place = weaver->unfolded.places.items[index];
    struct sw_vm_manner manner = weaver->unfolded.manners.items[index];
    if (vm_place.function) {
        struct sw_place place = sw_process_place(process, vm_place);
        place.into_function = (manner.is_compiled ? SW_FRAME_COMPILED : 0) |
                              (manner.is_inlined ? SW_FRAME_INLINED : 0);
        SW_VECTOR_PUSH(&weaver->places, place);
    }
    if (manner.code_address)
        SW_VECTOR_PUSH(&weaver->places, sw_marker_place(SW_MARK_JIT_CODE, manner.code_address));
}

static void add_vm_frame(struct sw_weaver *weaver, struct sw_process *process,
                         const struct sw_vm_stack *stack, size_t index)
{
    const struct sw_vm_place *places = weaver->vm_places.items;
    if (process->vm->kind->jit)
        add_unfolded_frame(weaver, process, index);
    else if (places[index].function)
        SW_VECTOR_PUSH(&weaver->places, sw_process_place(process, places[index]));
    if (index + 1 == stack->collector_at && !weaver->unwinding.count)
        add_marker(weaver, SW_MARK_COLLECTOR);
    if (index && index == stack->cut_at)
        add_marker(weaver, SW_MARK_VM_CUT);
}

static void add_native_frame(struct sw_weaver *weaver, struct sw_process *process,
                             const struct sw_native_frame *frame, enum sw_zone zone)
{
    if (sw_frame_is_missing(frame)) {
        add_marker(weaver, sw_frame_is_cut(frame) ? SW_MARK_CUT : SW_MARK_GAP);
        return;
    }
    if (!frame->module && !sw_space_region(&process->space, frame->address))
        return; /* not code at all: the stack ends in something else, as a greenlet's does */
    if (!frame->module) {
        /* Generated code has no unwind rules, so this marker also says that there is a gap. */
        sw_places *places = &weaver->places;
        size_t last = places->count - 1;
        places->count -= places->count && places->items[last].kind == SW_PLACE_MARKER &&
                         places->items[last].owner == SW_MARK_GAP;
        add_marker(weaver, SW_MARK_GENERATED);
        return;
    }
    uint64_t start = frame->function_start ? frame->function_start : frame->address;
    /* Hidden frames need no line, and without one far fewer stacks differ. */
    bool whole = zone == SW_ZONE_HIDDEN && !process->session->options.internals;
    uint64_t address = whole ? start : frame->address;
    SW_VECTOR_PUSH(&weaver->places,
                   (struct sw_place){address - frame->module->bias, region_of(frame)->file->id,
                                     SW_PLACE_NATIVE, zone, address - start});
}

/* How many of the outermost frames only start the process or the thread. */
static size_t count_start_up_frames(const struct sw_unwinding *native)
{
    size_t count = 0;
    for (; native->complete && count < native->count; count++) {
        const struct sw_native_frame *frame = &native->frames[native->count - 1 - count];
        const struct sw_region *region = region_of(frame);
        if (!region || (count && !region->file->starts_threads && !region->file->is_launcher))
            break;
    }
    return count;
}

/* NULL for any code that is not generated, or has no name. */
static struct sw_named_code *name_of(struct sw_process *process,
                                     const struct sw_native_frame *frame)
{
    if (frame->function_start || sw_frame_is_missing(frame))
        return NULL;
    return sw_code_map_find(&process->code, sw_space_original(&process->space, frame->address),
                            process->session->now_ns);
}

/* Without any of a VM's functions, its own code is all that tells where the time goes. */
static bool has_registered_function(const struct sw_unwinding *native, struct sw_process *process,
                                    const struct sw_vm_stack *stack)
{
    if (!process->code.sign)
        return false;
    bool found = stack->count && !process->vm->binary;
    for (size_t i = 0; i < native->count && !found; i++)
        found = name_of(process, &native->frames[i]);
    return found;
}

/* A main loop's frame that has not been replaced stands for some function, and must stay. */
static bool is_marked_hidden(struct sw_process *process, const struct sw_native_frame *frame)
{
    struct sw_vm *vm = process->vm;
    return !sw_frame_is_missing(frame) &&
           sw_code_map_hides(&process->code, frame->address, frame->function_start,
                             process->session->now_ns) &&
           !(vm && !vm->binary && vm->kind->is_evaluator(vm, frame->function_start));
}

static void add_c_frame(struct sw_weaver *weaver, struct sw_process *process,
                        const struct sw_native_frame *frame, enum sw_zone zone)
{
    struct sw_session *session = process->session;
    struct sw_named_code *named = name_of(process, frame);
    if (in_vm_binary(process->vm, frame) &&
        process->vm->kind->is_collector(process->vm, frame->address))
        add_marker(weaver, SW_MARK_COLLECTOR);
    if (!named) {
        add_native_frame(weaver, process, frame, zone);
        return;
    }
    if ((zone == SW_ZONE_HIDDEN && !session->options.internals) ||
        (named->is_trampoline && process->vm && process->vm->binary))
        return;
    struct sw_vm_place place = {&named->function, named->function.first_line};
    SW_VECTOR_PUSH(&weaver->places, sw_process_place(process, place));
}

/* The newest C frame that tells decides whose work this is. Returns its number + 1 and the marker,
 * if that is the JIT's own and it is newer than frame `host`; or else 0. */
static size_t find_jit_work(const struct sw_unwinding *native, struct sw_vm *vm, size_t host,
                            enum sw_marker *marker)
{
    static const enum sw_marker markers[] = {[SW_ACTIVITY_TRACING] = SW_MARK_TRACING,
                                             [SW_ACTIVITY_COMPILING] = SW_MARK_COMPILING,
                                             [SW_ACTIVITY_BLACKHOLE] = SW_MARK_BLACKHOLE};
    for (size_t i = 0; native->jit && i < host && native->frames[i].module; i++) {
        if (!in_vm_binary(vm, &native->frames[i]))
            continue;
        enum sw_vm_activity activity = native->jit->activity(vm, native->frames[i].address);
        if (activity == SW_ACTIVITY_PROGRAM || activity == SW_ACTIVITY_AWAITING)
            break;
        if (activity > SW_ACTIVITY_PROGRAM) {
            *marker = markers[activity];
            return i + 1;
        }
    }
    return 0;
}

static bool awaits_lock(const struct sw_unwinding *native, struct sw_vm *vm)
{
    for (size_t i = 0; native->jit && i < native->count; i++)
        if (in_vm_binary(vm, &native->frames[i]))
            return native->jit->activity(vm, native->frames[i].address) == SW_ACTIVITY_AWAITING;
    return false;
}

/* What a JIT or a collector calls in its own binary means nothing to the program's author. */
static enum sw_zone leaf_zone(struct sw_vm *vm, const struct sw_native_frame *frame,
                              bool *is_inside)
{
    if (!vm->kind->jit)
        return SW_ZONE_LEAF;
    *is_inside |= vm->kind->is_collector(vm, frame->address);
    bool is_shown =
        !*is_inside && vm->kind->jit->activity(vm, frame->address) == SW_ACTIVITY_LIBRARY;
    return is_shown ? SW_ZONE_LEAF : SW_ZONE_HIDDEN;
}

static bool is_compiled_code(const struct sw_unwinding *native, const struct sw_native_frame *frame)
{
    return native->jit && !frame->module && frame->cfa && !sw_frame_is_missing(frame);
}

static void interleave(struct sw_weaver *weaver, struct sw_process *process,
                       const struct sw_vm_stack *stack)
{
    const struct sw_unwinding *native = &weaver->unwinding;
    const size_t *hosts = weaver->hosts.items;
    size_t start_up = count_start_up_frames(native);
    if (start_up == native->count && !stack->count)
        start_up = 0; /* they are all that there is to show */
    bool may_hide = has_registered_function(native, process, stack);
    size_t left = stack->count;
    enum sw_marker work = SW_MARK_TRACING;
    size_t work_at = find_jit_work(native, process->vm, left ? hosts[0] : 0, &work);
    bool is_at_work = false;
    for (size_t i = process->session->options.native ? native->count : 0;; i--) {
        while (left && hosts[left - 1] >= i)
            add_vm_frame(weaver, process, stack, --left);
        if (!i)
            break;
        const struct sw_native_frame *frame = &native->frames[i - 1];
        bool is_host = left && hosts[left - 1] == i - 1;
        if (is_compiled_code(native, frame))
            continue; /* the VM's frames stand for its compiled code */
        if (i == work_at)
            add_marker(weaver, work);
        is_at_work |= i == work_at;
        enum sw_zone zone = SW_ZONE_OUTSIDE;
        if ((left == stack->count && native->count - i < start_up) ||
            (is_host && stack->frames[left - 1].anchor_kind == SW_ANCHOR_LOOP) ||
            (may_hide && is_marked_hidden(process, frame)))
            zone = SW_ZONE_HIDDEN;
        else if (in_vm_binary(process->vm, frame) && !left)
            zone = leaf_zone(process->vm, frame, &is_at_work);
        else if (in_vm_binary(process->vm, frame))
            zone = left == stack->count || is_host ? SW_ZONE_HIDDEN : SW_ZONE_BETWEEN;
        add_c_frame(weaver, process, frame, zone);
    }
}

static void add_address(struct sw_weaver *weaver, uint64_t address)
{
    SW_VECTOR_PUSH(&weaver->places, sw_marker_place(SW_MARK_ADDRESS, address));
}

/* Only a registered VM's functions have addresses that mean anything to a reader. */
static void list_addresses(struct sw_weaver *weaver, const struct sw_vm *vm,
                           const struct sw_vm_stack *stack)
{
    const struct sw_unwinding *native = &weaver->unwinding;
    const size_t *hosts = weaver->hosts.items;
    size_t left = vm && !vm->binary ? stack->count : 0;
    for (size_t i = native->count;; i--) {
        while (left && hosts[left - 1] >= i)
            add_address(weaver, stack->frames[--left].code);
        if (!i)
            break;
        const struct sw_native_frame *frame = &native->frames[i - 1];
        if (!sw_frame_is_missing(frame) &&
            !(left && stack->frames[left - 1].anchor_kind == SW_ANCHOR_LOOP &&
              hosts[left - 1] == i - 1))
            add_address(weaver, frame->registers.value[SW_REGISTER_PC]);
    }
}

static struct sw_vm_stack unfold(struct sw_weaver *weaver, struct sw_process *process,
                                 const struct sw_raw_sample *sample)
{
    struct sw_vm_unfolded *shown = &weaver->unfolded;
    process->vm->kind->jit->unfold(process->vm, sample, weaver->vm_places.items,
                                   process->session->now_ns, shown);
    return (struct sw_vm_stack){shown->frames.items, shown->frames.count, .cut_at = shown->cut_at};
}

bool sw_weaver_run(struct sw_weaver *weaver, struct sw_process *process,
                   const struct sw_raw_sample *sample)
{
    struct sw_unwinding *native = &weaver->unwinding;
    struct sw_vm *vm = process->vm;
    uint64_t now_ns = process->session->now_ns;
    SW_VECTOR_RESERVE(&weaver->vm_places, sample->vm.count);
    bool resolved =
        !sample->vm.count || vm->kind->resolve(vm, &sample->vm, now_ns, weaver->vm_places.items);
    native->jit = vm ? vm->kind->jit : NULL;
    native->count = 0;
    native->complete = native->has_gap = native->copy_too_short = false;
    if (resolved && sample->registers.known)
        sw_unwinding_run(native, &process->space, &process->code, sample, now_ns);
    if (!sw_process_confirm_stack(process, native->frames, native->count,
                                  resolved && sample->vm.count) ||
        !resolved)
        return false;
    struct sw_vm_stack stack = native->jit ? unfold(weaver, process, sample) : sample->vm;
    find_hosts(weaver, vm, &stack);
    weaver->awaits_lock = awaits_lock(native, vm);
    weaver->places.count = 0;
    if (process->session->options.addresses)
        list_addresses(weaver, vm, &stack);
    else
        interleave(weaver, process, &stack);
    if (sample->c_frames_withheld)
        add_marker(weaver, SW_MARK_UNSTOPPED);
    return true;
}

void sw_weaver_free(struct sw_weaver *weaver)
{
    SW_VECTOR_FREE(&weaver->places);
    SW_VECTOR_FREE(&weaver->vm_places);
    SW_VECTOR_FREE(&weaver->unfolded.frames);
    SW_VECTOR_FREE(&weaver->unfolded.places);
    SW_VECTOR_FREE(&weaver->unfolded.manners);
    SW_VECTOR_FREE(&weaver->hosts);
    sw_unwinding_free(&weaver->unwinding);
}
