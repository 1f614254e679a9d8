#include "walk/pypy_frames.h"

#include "base/alloc.h"

enum {
    NODE_INTERPRETED = 1,
    NODE_COMPILED = 3,
    NODE_LIMIT = 1 << 20,
    ID_STEP = 4,
    MOVED = -42, /* the header of a young object that has been copied; its new address follows */
    ROOT_WINDOW = 64,
    ROOT_STACK_LIMIT = 1 << 30,
    /* So many roots take in what the calls between compiled code and the interpreter push. */
    ROOTS_NEAR_JIT = 32,
    STRUCT_WORDS = SW_PYPY_STRUCT_LIMIT / SW_PYPY_WORD,
};

struct node {
    uint64_t next, value, kind;
};

struct frame {
    uint64_t address, back, code, id; /* all zero for none */
    int64_t offset;
};

struct walk {
    const struct sw_pypy_layout *layout;
    struct sw_reader *reader, *objects;
    struct sw_vm_stack *stack;
    struct frame frame; /* the one that the next node should stand for */
    bool may_search;    /* for it among the roots */
    uint64_t last_id;   /* of the oldest call since the last compiled code */
    /* Roots are numbered from the oldest. Those from `unseen` up belong to frames already passed.
     */
    uint64_t roots;
    size_t unseen, window_start, window_size;
    uint64_t window[ROOT_WINDOW];
};

/* Reads an object up to and with the field at `last`. Returns its address, which may be new. */
static uint64_t read_object(struct sw_reader *reader, uint64_t address, uint32_t last,
                            uint64_t words[STRUCT_WORDS])
{
    size_t size = SW_MIN(last + SW_PYPY_WORD, SW_PYPY_STRUCT_LIMIT);
    for (int moves = 0; moves < 2 && address && address % SW_PYPY_WORD == 0; moves++) {
        if (!sw_read(reader, address, words, size))
            break;
        if (words[0] != (uint64_t)MOVED)
            return address;
        address = words[1];
    }
    return 0;
}

static uint64_t field(const uint64_t words[STRUCT_WORDS], uint32_t offset)
{
    return words[offset / SW_PYPY_WORD % STRUCT_WORDS];
}

static struct frame read_frame(const struct walk *walk, uint64_t address, bool through_reference)
{
    const struct sw_pypy_layout *layout = walk->layout;
    uint32_t last = SW_MAX(layout->frame.code, SW_MAX(layout->frame.back, layout->frame.offset));
    uint64_t words[STRUCT_WORDS];
    address = read_object(walk->objects, address, last, words);
    if (address && through_reference && (uint32_t)words[0] == layout->reference.type)
        address = read_object(walk->objects, field(words, layout->reference.forced), last, words);
    if (!address || (uint32_t)words[0] != layout->frame.type)
        return (struct frame){0};
    struct frame frame = {address, field(words, layout->frame.back),
                          .offset = (int64_t)field(words, layout->frame.offset)};
    frame.code =
        read_object(walk->objects, field(words, layout->frame.code), layout->code.id, words);
    if (!frame.code || (uint32_t)words[0] != layout->code.type)
        return (struct frame){0};
    frame.id = field(words, layout->code.id);
    frame.offset = SW_MAX(frame.offset, 0); /* it is -1 before the first instruction */
    return frame;
}

static uint64_t root_at(struct walk *walk, size_t index)
{
    if (index - walk->window_start >= walk->window_size) {
        walk->window_start = index - index % ROOT_WINDOW;
        walk->window_size = SW_MIN(walk->unseen - walk->window_start, ROOT_WINDOW);
        if (!sw_read(walk->objects, walk->roots + walk->window_start * SW_PYPY_WORD, walk->window,
                     walk->window_size * SW_PYPY_WORD))
            __builtin_memset(walk->window, 0, sizeof walk->window);
    }
    return walk->window[index - walk->window_start];
}

/* Compiled code pushes a 1, which a collection negates, and then its own kind of frame. */
static bool is_jit_root(struct walk *walk, size_t index)
{
    uint64_t object = root_at(walk, index);
    uint64_t mark = index ? root_at(walk, index - 1) : 0;
    uint64_t words[STRUCT_WORDS];
    return (mark == 1 || mark == UINT64_MAX) &&
           read_object(walk->objects, object, SW_PYPY_WORD, words) &&
           (uint32_t)words[0] == walk->layout->jit_frame_type;
}

static struct frame find_among_roots(struct walk *walk, uint64_t id)
{
    for (size_t i = walk->unseen; i-- > 0 && walk->unseen - i < 2 * (size_t)ROOTS_NEAR_JIT;) {
        struct frame frame = read_frame(walk, root_at(walk, i), false);
        if (frame.id == id)
            return frame;
        if (is_jit_root(walk, i))
            break;
    }
    return (struct frame){0};
}

/* A function that compiled code calls has no node, even while it is being interpreted. Each layer
 * of the interpreter then holds its frame, as a helper that is merely handed one does not. */
static struct frame find_callee(struct walk *walk, size_t first)
{
    enum {
        LAYERS = 3
    };
    uint64_t roots[ROOTS_NEAR_JIT];
    size_t count = SW_MIN(walk->unseen - first, ROOTS_NEAR_JIT);
    for (size_t i = count; i-- > 0;)
        roots[i] = root_at(walk, first + i);
    for (size_t i = 0; i < count; i++) {
        size_t holders = 0;
        for (size_t j = i; j < count; j++)
            holders += roots[j] == roots[i];
        struct frame frame = read_frame(walk, holders >= LAYERS ? roots[i] : 0, false);
        if (frame.address)
            return frame;
    }
    return (struct frame){0};
}

/* A stack that does not fit loses frames from its middle, a quarter of the room at a time. */
static void add(struct sw_vm_stack *stack, struct sw_vm_frame frame)
{
    if (stack->count == stack->capacity) {
        size_t kept = stack->capacity / 4;
        stack->count = stack->cut_at = stack->capacity / 2;
        for (size_t i = stack->capacity - kept; i < stack->capacity; i++)
            stack->frames[stack->count++] = stack->frames[i];
    }
    stack->frames[stack->count++] = frame;
}

static void add_interpreted(struct walk *walk, uint64_t address, uint64_t id)
{
    if (!walk->frame.address && walk->may_search)
        walk->frame = find_among_roots(walk, id);
    walk->may_search = false;
    walk->last_id = id;
    struct sw_vm_frame call = {id, SW_PYPY_NO_OFFSET, address, address, SW_ANCHOR_REGISTER};
    /* Otherwise the call is just being entered or left, and the frame is its caller's. */
    if (walk->frame.id == id) {
        call.offset = walk->frame.offset;
        call.address = walk->frame.code;
        walk->frame = read_frame(walk, walk->frame.back, true);
    }
    add(walk->stack, call);
}

static void add_compiled(struct walk *walk, uint64_t address, uint64_t sp)
{
    size_t above = walk->unseen;
    while (above && !is_jit_root(walk, above - 1))
        above--;
    struct frame callee = above ? find_callee(walk, above) : (struct frame){0};
    if (callee.address && callee.id != walk->last_id)
        add(walk->stack, (struct sw_vm_frame){callee.id, callee.offset, .address = callee.code});
    walk->unseen = above ? above - 2 : 0;
    walk->frame = (struct frame){0};
    walk->may_search = true;
    walk->last_id = 0;
    uint64_t below[2] = {0};
    sw_read(walk->reader, sp - sizeof below, below, sizeof below);
    add(walk->stack,
        (struct sw_vm_frame){below[1], (int64_t)below[0], sp, address, SW_ANCHOR_LOOP});
}

static bool find_roots(struct walk *walk, const struct sw_pypy_thread *thread)
{
    const struct sw_pypy_layout *layout = walk->layout;
    uint64_t address = layout->roots;
    if (!layout->roots_user)
        return true;
    if (sw_pypy_word(walk->reader, layout->roots_user) != thread->pthread) {
        if (!sw_pypy_is_a(walk->objects, thread->saved_roots, layout->saved_roots_type))
            return false;
        address = thread->saved_roots + SW_PYPY_WORD;
    }
    uint64_t ends[2];
    if (sw_read(walk->objects, address, ends, sizeof ends) &&
        ends[1] - ends[0] < ROOT_STACK_LIMIT) {
        walk->roots = ends[0];
        walk->unseen = (ends[1] - ends[0]) / SW_PYPY_WORD;
    }
    return true;
}

/* A freed node has the allocator's links in place of its first two words. */
static bool is_sound(uint64_t address, const struct node *node)
{
    enum {
        JIT_FRAME_LIMIT = 512
    };
    if (node->kind == NODE_COMPILED)
        return address - node->value < JIT_FRAME_LIMIT;
    return node->kind == NODE_INTERPRETED && node->value % ID_STEP == 0 &&
           node->value <= UINT32_MAX;
}

static enum sw_pypy_walk follow(struct walk *walk, const struct sw_pypy_thread *thread,
                                uint64_t address)
{
    bool has_sought_roots = false;
    bool lacks_roots = false;
    uint64_t milestone = 0;
    for (size_t count = 1; address; count++) {
        struct node node;
        if (address == milestone || count > NODE_LIMIT || address % SW_PYPY_WORD ||
            !sw_read(walk->reader, address, &node, sizeof node) || !is_sound(address, &node))
            return SW_PYPY_TORN;
        milestone = count & (count - 1) ? milestone : address;
        if (node.kind == NODE_COMPILED && !has_sought_roots) {
            has_sought_roots = true;
            lacks_roots = !find_roots(walk, thread);
        }
        if (node.kind == NODE_COMPILED)
            add_compiled(walk, address, node.value);
        else
            add_interpreted(walk, address, node.value);
        address = node.next;
    }
    return lacks_roots ? SW_PYPY_LACKED_ROOTS : SW_PYPY_WALKED;
}

enum sw_pypy_walk sw_pypy_walk(const struct sw_pypy_layout *layout, struct sw_reader *reader,
                               struct sw_reader *objects, const struct sw_pypy_thread *thread,
                               struct sw_vm_stack *stack)
{
    stack->count = stack->cut_at = stack->collector_at = 0;
    uint64_t block[STRUCT_WORDS];
    if (!read_object(reader, thread->block, layout->thread.size - SW_PYPY_WORD, block) ||
        (uint32_t)block[0] != SW_PYPY_THREAD_READY ||
        field(block, layout->thread.pthread) != thread->pthread)
        return SW_PYPY_NO_THREAD;
    stack->holds_lock = sw_pypy_word(reader, layout->gil) == thread->pthread;
    struct walk walk = {layout, reader, objects, stack, .may_search = false};
    uint64_t context = layout->thread.context ? field(block, layout->thread.context) : 0;
    if (context)
        walk.frame = read_frame(&walk, sw_pypy_word(objects, context + layout->context.top), true);
    return follow(&walk, thread, field(block, layout->thread.nodes));
}
