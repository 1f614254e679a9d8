#include "vm/pypy/compiled.h"

#include "vm/pypy/instance.h"
#include "walk/unwind_step.h"

#include <string.h>

/* Every trace has one and the same C frame. These count from its stack pointer. */
enum {
    SAVED_REGISTERS = 96,
    RETURN_ADDRESS = 184,
    FRAME_SIZE = RETURN_ADDRESS + SW_PYPY_WORD,
    HELPER_LIMIT = 256, /* bytes that the JIT's own subroutines take below it */
};

/* Frames are added outermost first, and turned round at the end. */
struct unfolding {
    struct sw_pypy *pypy;
    struct sw_vm_unfolded *shown;
    uint64_t now_ns;
    const struct sw_vm_frame *caller; /* the last frame of the copy that was unfolded, or NULL */
    uint64_t caller_address;          /* if that is compiled: where it returns to, if known */
};

static void push(struct sw_vm_unfolded *shown, struct sw_vm_frame frame, struct sw_vm_place place,
                 struct sw_vm_manner manner)
{
    SW_VECTOR_PUSH(&shown->frames, frame);
    SW_VECTOR_PUSH(&shown->places, place);
    SW_VECTOR_PUSH(&shown->manners, manner);
}

/* Drops the last frame if the one that comes next is the same call, carried on by other means. */
static void drop_if_continued(struct unfolding *work, uint64_t id)
{
    struct sw_vm_unfolded *shown = work->shown;
    size_t last = shown->frames.count - 1;
    if (!work->caller || shown->frames.items[last].code != id)
        return;
    /* Inlining stops at a function's loop, which is then called. So does a function that calls
     * itself, which looks the same if it has a loop too. */
    if (sw_pypy_is_compiled(work->caller)) {
        if (!shown->manners.items[last].is_inlined ||
            !sw_pypy_code(&work->pypy->codes, id, 0, work->now_ns)->has_loop)
            return;
        shown->manners.items[last - 1].code_address = shown->manners.items[last].code_address;
    }
    shown->frames.count = shown->places.count = shown->manners.count = last;
}

/* Of a call or a jump. A far one is two instructions, and goes through r11. */
enum {
    NEAR_SIZE = 5,
    FAR_SIZE = 13,
};

/* The target of the call or jump of this size at `start`, or 0 if there is none. */
static uint64_t read_branch(struct sw_reader *reader, uint64_t start, size_t size, bool is_call)
{
    uint8_t code[FAR_SIZE];
    if (!sw_read(reader, start, code, size))
        return 0;
    uint64_t target = 0;
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    if (size == NEAR_SIZE && code[0] == (is_call ? 0xe8 : 0xe9))
        target = start + size + (uint64_t)distance;
    if (size == FAR_SIZE && memcmp(code, "\x49\xbb", 2) == 0 &&
        memcmp(code + 10, is_call ? "\x41\xff\xd3" : "\x41\xff\xe3", 3) == 0)
        memcpy(&target, code + 2, sizeof target);
    return target;
}

/* What the compiled caller called. A function that has been compiled anew is entered by a jump. */
static uint64_t find_entry(const struct unfolding *work)
{
    struct sw_reader *reader = &work->pypy->memory->reader;
    uint64_t end = work->caller_address;
    if (!end)
        return 0;
    uint64_t entry = read_branch(reader, end - FAR_SIZE, FAR_SIZE, true);
    entry = entry ? entry : read_branch(reader, end - NEAR_SIZE, NEAR_SIZE, true);
    if (!entry)
        return 0;
    uint64_t newer = read_branch(reader, entry, NEAR_SIZE, false);
    newer = newer ? newer : read_branch(reader, entry, FAR_SIZE, false);
    return newer ? newer : entry;
}

/* Where no instruction is known, the function that was entered still is. */
static size_t guess_functions(const struct unfolding *work, uint64_t *ids)
{
    ids[0] = 0;
    if (work->caller && !sw_pypy_is_compiled(work->caller)) {
        ids[0] = work->caller->code;
        return 1;
    }
    uint64_t entry = find_entry(work);
    const struct sw_pypy_trace *trace = sw_pypy_trace_at(&work->pypy->traces, entry, work->now_ns);
    if (trace)
        return SW_MIN(sw_pypy_trace_functions(trace, entry, ids), 1);
    return !entry; /* or else a helper was called, and has entered a loop of PyPy's own */
}

/* `address` is 0 if it is not known. */
static void add_compiled(struct unfolding *work, const struct sw_vm_frame *entry, uint64_t address)
{
    struct sw_pypy *pypy = work->pypy;
    uint64_t ids[SW_PYPY_INLINE_LIMIT];
    const struct sw_pypy_trace *trace = sw_pypy_trace_at(&pypy->traces, address, work->now_ns);
    size_t count =
        trace ? sw_pypy_trace_functions(trace, address, ids) : guess_functions(work, ids);
    if (count && ids[0])
        drop_if_continued(work, ids[0]);
    for (size_t i = 0; i < SW_MAX(count, 1); i++) {
        struct sw_vm_frame frame = {.code = i < count ? ids[i] : 0};
        struct sw_vm_place place = {0};
        if (i < count)
            place.function = ids[i] ? sw_pypy_code(&pypy->codes, ids[i], 0, work->now_ns)->function
                                    : sw_pypy_unknown_code(&pypy->codes)->function;
        if (!i) {
            frame.anchor = entry->anchor;
            frame.anchor_kind = SW_ANCHOR_LOOP;
        }
        push(work->shown, frame, place,
             (struct sw_vm_manner){true, i > 0, trace && i + 1 >= count ? address : 0});
    }
    work->caller = entry;
    work->caller_address = trace ? address + 1 : 0;
}

static bool is_in_trace(const struct unfolding *work, uint64_t address)
{
    return sw_pypy_trace_at(&work->pypy->traces, address, work->now_ns);
}

/* Inside the call that an entry is making. For some subroutines it pushes an argument first. */
static uint64_t call_address(const struct unfolding *work, const struct sw_vm_frame *entry)
{
    if (entry->code && is_in_trace(work, entry->code - 1))
        return entry->code - 1;
    return entry->offset && is_in_trace(work, (uint64_t)entry->offset - 1)
               ? (uint64_t)entry->offset - 1
               : 0;
}

/* The words below the newest entry are left over from some earlier call, unless it is making one.
 */
static void add_newest(struct unfolding *work, const struct sw_vm_frame *entry,
                       const struct sw_raw_sample *sample, struct sw_vm_frame *unlisted)
{
    if (!sample->sp) {
        work->shown->lacks_inlined = sample->vm.holds_lock;
        add_compiled(work, entry, sample->vm.holds_lock ? 0 : call_address(work, entry));
        return;
    }
    uint64_t depth = entry->anchor - sample->sp;
    uint64_t call = sample->sp < entry->anchor ? call_address(work, entry) : 0;
    if (depth == SW_PYPY_WORD && call != entry->code - 1)
        call = 0;
    add_compiled(work, entry, call ? call : sample->pc);
    /* Another trace has no node in its first and last instructions. */
    if (call && (depth == SW_PYPY_WORD || depth == FRAME_SIZE) && is_in_trace(work, sample->pc)) {
        *unlisted = (struct sw_vm_frame){.anchor = sample->sp, .anchor_kind = SW_ANCHOR_LOOP};
        add_compiled(work, unlisted, sample->pc);
    }
}

#define REVERSE(vector)                                                                            \
    for (size_t low = 0, high = (vector)->count; low + 1 < high; low++) {                          \
        __typeof__(*(vector)->items) item = (vector)->items[low];                                  \
        (vector)->items[low] = (vector)->items[--high];                                            \
        (vector)->items[high] = item;                                                              \
    }

void sw_pypy_unfold(struct sw_vm *vm, const struct sw_raw_sample *sample,
                    const struct sw_vm_place *places, uint64_t now_ns, struct sw_vm_unfolded *shown)
{
    struct unfolding work = {sw_pypy_of(vm), shown, now_ns, NULL, 0};
    struct sw_vm_frame unlisted;
    size_t before_cut = 0;
    shown->frames.count = shown->places.count = shown->manners.count = 0;
    shown->lacks_inlined = false;
    for (size_t i = sample->vm.count; i-- > 0;) {
        const struct sw_vm_frame *frame = &sample->vm.frames[i];
        if (!sw_pypy_is_compiled(frame)) {
            if (frame->anchor_kind == SW_ANCHOR_NONE && work.caller &&
                sw_pypy_is_compiled(work.caller))
                drop_if_continued(&work, frame->code);
            push(shown, *frame, places[i], (struct sw_vm_manner){0});
            work.caller = frame;
        } else if (i) {
            add_compiled(&work, frame, call_address(&work, frame));
        } else {
            add_newest(&work, frame, sample, &unlisted);
        }
        if (i && i == sample->vm.cut_at) {
            before_cut = shown->frames.count;
            work = (struct unfolding){work.pypy, shown, now_ns, NULL, 0};
        }
    }
    shown->cut_at = before_cut ? shown->frames.count - before_cut : 0;
    REVERSE(&shown->frames)
    REVERSE(&shown->places)
    REVERSE(&shown->manners)
}

/* The stack pointer of the newest entry that is at or just above `sp`, or 0. */
static uint64_t entry_above(const struct sw_vm_stack *stack, uint64_t sp)
{
    size_t low = 0;
    for (size_t high = stack->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        size_t at = middle;
        while (at < high && !sw_pypy_is_compiled(&stack->frames[at]))
            at++;
        if (at < high && stack->frames[at].anchor < sp)
            low = at + 1;
        else
            high = middle;
    }
    while (low < stack->count && !sw_pypy_is_compiled(&stack->frames[low]))
        low++;
    return low < stack->count && stack->frames[low].anchor - sp <= HELPER_LIMIT
               ? stack->frames[low].anchor
               : 0;
}

bool sw_pypy_leave(const struct sw_raw_sample *sample, int guess, struct sw_native_frame *frame,
                   struct sw_registers *caller)
{
#if defined(__x86_64__)
    static const enum sw_register saved[] = {SW_REGISTER_FP,  SW_REGISTER_RBX, SW_REGISTER_R12,
                                             SW_REGISTER_R13, SW_REGISTER_R14, SW_REGISTER_R15};
    struct sw_stack_copies copies = {sample->stack, SW_COUNT(sample->stack)};
    uint64_t sp = frame->registers.value[SW_REGISTER_SP];
    uint64_t entry = entry_above(&sample->vm, sp);
    /* With no node, it is just being entered or left: it has no frame yet, or a whole one. */
    if (guess >= (entry ? 1 : 2))
        return false;
    *caller = frame->registers;
    frame->cfa = entry ? entry + FRAME_SIZE : sp + (guess ? FRAME_SIZE : SW_PYPY_WORD);
    caller->value[SW_REGISTER_SP] = frame->cfa;
    caller->value[SW_REGISTER_PC] = 0;
    sw_stack_word(copies, frame->cfa - SW_PYPY_WORD, &caller->value[SW_REGISTER_PC]);
    if (entry || guess)
        caller->known = SW_SP_AND_PC;
    for (size_t i = 0; entry && i < SW_COUNT(saved); i++)
        if (sw_stack_word(copies, entry + SAVED_REGISTERS + i * SW_PYPY_WORD,
                          &caller->value[saved[i]]))
            caller->known |= 1U << saved[i];
    return true;
#else
    (void)sample, (void)guess, (void)frame, (void)caller, (void)entry_above;
    return false;
#endif
}
