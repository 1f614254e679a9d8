#include "walk/cpython_frames.h"

#include "base/alloc.h"

size_t sw_cpython_state_size(const struct sw_cpython_layout *layout)
{
    const __typeof__(layout->thread) *at = &layout->thread;
    uint32_t last = SW_MAX(SW_MAX(at->next, at->interpreter), SW_MAX(at->top, at->status));
    return SW_MAX(SW_MAX(last, at->pthread), SW_MAX(at->tid, at->serial)) + 8;
}

bool sw_cpython_read_state(const struct sw_cpython_layout *layout, struct sw_reader *reader,
                           uint64_t address, struct sw_cpython_state *state)
{
    const __typeof__(layout->thread) *at = &layout->thread;
    uint8_t bytes[SW_CPYTHON_STRUCT_LIMIT + 8];
    if (!address || address % SW_WORD_SIZE ||
        !sw_read(reader, address, bytes, sw_cpython_state_size(layout)))
        return false;
    uint32_t status = (uint32_t)sw_load_int(bytes, at->status) & at->attached_mask;
    *state = (struct sw_cpython_state){
        .address = address,
        .next = sw_load_word(bytes, at->next),
        .interpreter = sw_load_word(bytes, at->interpreter),
        .top = sw_load_word(bytes, at->top),
        .pthread = sw_load_word(bytes, at->pthread),
        .serial = at->serial ? sw_load_64(bytes, at->serial) : 0,
        .tid = at->tid ? sw_load_int(bytes, at->tid) : 0,
        .attached = at->status && status == at->attached_value,
    };
    return true;
}

size_t sw_cpython_frame_size(const struct sw_cpython_layout *layout)
{
    const __typeof__(layout->frame) *at = &layout->frame;
    uint32_t end = SW_MAX(SW_MAX(at->previous, at->code), at->position) + SW_WORD_SIZE;
    end = SW_MAX(end, SW_MAX(at->copy_id, at->stack_top) + 4);
    return SW_MAX(end, SW_MAX(at->owner, at->is_entry) + 1);
}

static inline __attribute__((always_inline)) bool read_frame(const struct sw_cpython_layout *layout,
                                                             struct sw_reader *reader,
                                                             uint64_t address, size_t size,
                                                             struct sw_cpython_frame *frame)
{
    const __typeof__(layout->frame) *at = &layout->frame;
    uint8_t spare[SW_CPYTHON_STRUCT_LIMIT + 8];
    const uint8_t *bytes = address % SW_WORD_SIZE ? NULL : sw_view(reader, address, spare, size);
    if (!bytes)
        return false;

    uint8_t owner = at->owner ? bytes[at->owner] : SW_OWNER_THREAD;
    *frame = (struct sw_cpython_frame){
        .address = address,
        .previous = sw_load_word(bytes, at->previous),
        .code = sw_load_word(bytes, at->code) & ~(uint64_t)SW_REFERENCE_TAG_MASK,
        .copy_id = at->copy_id ? (uint32_t)sw_load_int(bytes, at->copy_id) : 0,
        .owner = owner <= SW_OWNER_EVALUATOR ? owner : SW_OWNER_NOBODY,
        .is_entry = at->is_entry && bytes[at->is_entry],
        .has_no_callee = at->stack_top && sw_load_int(bytes, at->stack_top) < 0,
    };
    if (at->position_unit)
        frame->offset = (int64_t)sw_load_int(bytes, at->position) * at->position_unit;
    else
        frame->offset =
            (int64_t)(sw_load_word(bytes, at->position) - frame->code - layout->code.bytecode);
    return true;
}

bool sw_cpython_read_frame(const struct sw_cpython_layout *layout, struct sw_reader *reader,
                           uint64_t address, struct sw_cpython_frame *frame)
{
    return read_frame(layout, reader, address, sw_cpython_frame_size(layout), frame);
}

/* The newer half of the storage fills once. The older half is a ring, so the oldest frames stay. */
static struct sw_vm_frame *next_slot(struct sw_cpython_walk *walk)
{
    struct sw_vm_stack *stack = walk->stack;
    size_t index = walk->depth++;
    size_t half = stack->capacity / 2;
    if (index >= stack->capacity)
        index = half + (index - half) % (stack->capacity - half);
    return &stack->frames[index];
}

static void reverse(struct sw_vm_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct sw_vm_frame frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

void sw_cpython_walk_finish(struct sw_cpython_walk *walk)
{
    struct sw_vm_stack *stack = walk->stack;
    stack->count = SW_MIN(walk->depth, stack->capacity);
    stack->cut_at = 0;
    if (walk->depth <= stack->capacity)
        return;
    stack->cut_at = stack->capacity / 2;
    struct sw_vm_frame *ring = stack->frames + stack->cut_at;
    size_t size = stack->capacity - stack->cut_at;
    size_t first = (walk->depth - stack->cut_at) % size;
    reverse(ring, first);
    reverse(ring + first, size - first);
    reverse(ring, size);
}

struct cframe {
    uint64_t address, frame, previous;
};

static bool read_cframe(struct sw_cpython_walk *walk, uint64_t address, struct cframe *cframe)
{
    const __typeof__(walk->layout->cframe) *at = &walk->layout->cframe;
    uint8_t bytes[SW_CPYTHON_STRUCT_LIMIT + 8];
    if (address % SW_WORD_SIZE ||
        !sw_read(walk->reader, address, bytes, SW_MAX(at->frame, at->previous) + SW_WORD_SIZE))
        return false;
    *cframe =
        (struct cframe){address, sw_load_word(bytes, at->frame), sw_load_word(bytes, at->previous)};
    return true;
}

/* The progress along one thread state's chain. */
struct chain {
    struct sw_cpython_walk *walk;
    struct cframe cframe;
    struct sw_vm_frame *unanchored; /* the oldest frame so far of a run that has not ended */
    uint64_t last_anchor;
};

static bool end_run(struct chain *chain, enum sw_anchor_kind kind, uint64_t anchor)
{
    if (!chain->unanchored)
        return true;
    chain->unanchored->anchor = anchor;
    chain->unanchored->anchor_kind = kind;
    chain->unanchored = NULL;
    bool rises = anchor > chain->last_anchor;
    chain->last_anchor = anchor;
    return rises || kind != SW_ANCHOR_STACK || !chain->walk->moving;
}

/* A generator that passes on a throw() is linked in with `is_entry` set but no cframe of its own,
 * so a run ends only where the two chains agree. */
static bool leave_cframe(struct chain *chain, uint64_t previous_frame)
{
    struct cframe older;
    if (!read_cframe(chain->walk, chain->cframe.previous, &older))
        return false;
    if (older.frame != previous_frame)
        return true;
    uint64_t anchor = chain->cframe.address;
    chain->cframe = older;
    return end_run(chain, SW_ANCHOR_STACK, anchor);
}

/* The evaluator publishes its cframe before it fills it in. What the stack held before may look
 * like frames, but does not lead to those of the cframe below. */
static bool confirm_cframe(struct chain *chain, uint64_t previous_frame)
{
    struct cframe newest = chain->cframe;
    if (!newest.address)
        return true;
    chain->cframe.address = 0;
    struct cframe older;
    return read_cframe(chain->walk, newest.previous, &older) && older.frame == previous_frame;
}

static bool add_frame(struct chain *chain, struct sw_cpython_frame *frame)
{
    struct sw_cpython_walk *walk = chain->walk;
    if (frame->owner == SW_OWNER_EVALUATOR)
        return walk->layout->chain == SW_CHAIN_ENTRY_FRAMES &&
               confirm_cframe(chain, frame->previous) &&
               end_run(chain, SW_ANCHOR_STACK, frame->address);
    if (frame->owner == SW_OWNER_NOBODY || !frame->code || frame->code % SW_WORD_SIZE)
        return false;
    frame->runs_callee = chain->unanchored != NULL;
    if (walk->inspect && !walk->inspect(walk, frame))
        return false;

    chain->unanchored = next_slot(walk);
    *chain->unanchored =
        (struct sw_vm_frame){frame->code, frame->offset, .address = frame->address};
    if (walk->layout->chain == SW_CHAIN_OBJECTS)
        return end_run(chain, SW_ANCHOR_REGISTER, frame->address);
    return !frame->is_entry || leave_cframe(chain, frame->previous);
}

bool sw_cpython_walk_state(struct sw_cpython_walk *walk, const struct sw_cpython_state *state)
{
    const struct sw_cpython_layout *layout = walk->layout;
    if (!sw_cpython_state_is_busy(layout, state))
        return true;
    struct chain chain = {.walk = walk, .cframe.frame = state->top};
    if (layout->cframe.previous && !read_cframe(walk, state->top, &chain.cframe))
        return false;
    uint64_t address = chain.cframe.frame;
    if (!address)
        return confirm_cframe(&chain, 0);
    if (walk->choose_top)
        address = walk->choose_top(walk, address);

    size_t size = sw_cpython_frame_size(layout);
    uint64_t landmark = 0; /* moves at each power of two, so a cycle comes back to it */
    for (size_t step = 1; address && address - state->address >= layout->thread.extent; step++) {
        if (address == landmark || step > SW_CPYTHON_DEPTH_LIMIT)
            return false;
        if (!(step & (step - 1)))
            landmark = address;
        struct sw_cpython_frame frame;
        if (!read_frame(layout, walk->reader, address, size, &frame) || !add_frame(&chain, &frame))
            return false;
        address = frame.previous;
    }
    return !chain.unanchored;
}
