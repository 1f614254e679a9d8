/* The BPF program. It runs in a perf clock's interrupt, on the thread that is sampled.
 *
 * Like walk/recipe, it interprets nothing for keeps: it follows the frames only to copy every byte
 * that the VM's walker will ask for. All that a loop changes is kept in the draft and not on the
 * stack, so the verifier is done with each loop after one round. */
#include "bpf/exchange.h"

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

enum {
    PAGE = 4096,
    RED_ZONE = 128,
    STACK_GUESS = 32 << 10,
    OUTER_STACK_SIZE = 64 << 10,
    LARGEST_STACK = 1 << 30,
    USER_CODE_SEGMENT = 0x33,
    PIECE_LIMIT = 8192, /* whatever lies beyond is read later, from the process */
    STRING_START = 384,
    NAME_WORDS = 8,
    STEP_LIMIT = 8192, /* more frames than fit */
    REFERENCE_TAG_MASK = 3,
    OWNER_THREAD = 0,
    OWNER_EVALUATOR = 3,
    GO_ON = 0,
    STOP = 1,
};

/* Each processor's sample in the making. */
struct draft {
    uint64_t used; /* of the body */
    uint64_t stack_next, stack_end, stack_is_bounded;
    uint64_t root_count, state, cframe, frame, last_code, last_file;
    uint64_t run_address, run_size, run_at; /* frames that were copied in one piece, and where to */
    uint64_t whole_code_limit; /* on `used`: the rest of the body is kept for the frames */
    struct sw_bpf_record head;
    uint8_t body[SW_BPF_BODY_LIMIT + SW_BPF_KERNEL_DEPTH * 8 + PIECE_LIMIT];
};

struct work {
    struct draft *draft;
    struct sw_bpf_shared *shared;
    struct sw_bpf_seat *seat;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct sw_bpf_shared));
} sw_shared SEC(".maps");

/* The loader sizes these two. A per-processor array could not hold so large a value. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct draft));
} sw_drafts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} sw_ring SEC(".maps");

char sw_licence[] SEC("license") = "Dual MIT/GPL";

/* The compiler must not reason the bound away, or apply it to a copy: the verifier needs it. */
static __always_inline uint64_t at_most(uint64_t value, uint64_t limit)
{
    barrier_var(value);
    if (value > limit)
        value = limit;
    barrier_var(value);
    return value;
}

static __always_inline uint8_t *body_at(struct draft *draft, uint64_t offset)
{
    barrier_var(offset);
    return draft->body + (offset & (SW_BPF_BODY_LIMIT - 1));
}

static __always_inline uint64_t word_at(struct draft *draft, uint64_t offset)
{
    return *(uint64_t *)body_at(draft, offset);
}

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static __always_inline struct draft *own_draft(void)
{
    uint32_t processor = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&sw_drafts, &processor);
}

uint64_t sw_copy(uint64_t address, uint64_t size);

/* Adds a piece, and returns where in the body `address` is, or zero. It is not static, so that it
 * is verified once and not at each call. */
__noinline uint64_t sw_copy(uint64_t address, uint64_t size)
{
    struct draft *draft = own_draft();
    if (!draft || !address)
        return 0;
    uint64_t skew = address % 8;
    address -= skew;
    size = at_most((size + skew + 7) & ~7UL, PIECE_LIMIT);
    uint64_t start = draft->used + sizeof(struct sw_bpf_piece);
    if (start + size >= SW_BPF_BODY_LIMIT) {
        draft->head.flaws |= SW_BPF_TOO_DEEP;
        return 0;
    }
    uint8_t *bytes = body_at(draft, start);
    if (bpf_probe_read_user(bytes, size, (void *)address)) {
        /* A size is often a guess, and the next page need not be there. */
        size = at_most(PAGE - address % PAGE, PAGE);
        if (start + size >= SW_BPF_BODY_LIMIT || bpf_probe_read_user(bytes, size, (void *)address))
            return 0;
    }
    *(struct sw_bpf_piece *)body_at(draft, draft->used) = (struct sw_bpf_piece){address, size};
    draft->used = start + size;
    return start + skew;
}

/* A page that was never touched cannot be read here, and counts as zeros if more must follow. */
static long copy_stack_page(uint32_t step, struct work *work)
{
    (void)step;
    struct draft *draft = work->draft;
    uint64_t address = draft->stack_next;
    uint64_t size = at_most(at_most(draft->stack_end - address, PAGE - address % PAGE), PAGE);
    if (!size || (bpf_probe_read_user(body_at(draft, draft->used), size, (void *)address) &&
                  !draft->stack_is_bounded && address > draft->head.rsp))
        return STOP;
    draft->stack_next += size;
    draft->used += size;
    return GO_ON;
}

static __always_inline void copy_stretch(struct work *work, int part, uint64_t address,
                                         uint64_t size, bool is_bounded)
{
    struct draft *draft = work->draft;
    draft->head.stack_addresses[part] = draft->stack_next = address;
    draft->stack_end = address + size;
    draft->stack_is_bounded = is_bounded;
    bpf_loop(SW_BPF_STACK_LIMIT / PAGE + 1, copy_stack_page, work, 0);
    draft->head.stack_sizes[part] = draft->stack_next - address;
}

static __always_inline void copy_stack(struct work *work)
{
    struct sw_bpf_record *head = &work->draft->head;
    uint64_t top = work->seat->stack_top & ~7UL;
    uint64_t bottom = (head->rsp - RED_ZONE) & ~7UL;
    if (!top) {
        copy_stretch(work, 0, bottom, head->ticket.is_starter ? SW_BPF_STACK_LIMIT : STACK_GUESS,
                     false);
    } else if (top - bottom > LARGEST_STACK) { /* it is on another, such as a signal handler's */
        copy_stretch(work, 0, bottom, STACK_GUESS, false);
        copy_stretch(work, 1, top - OUTER_STACK_SIZE, OUTER_STACK_SIZE, true);
    } else if (top - bottom > SW_BPF_STACK_LIMIT) {
        head->flaws |= SW_BPF_TOO_DEEP;
    } else {
        copy_stretch(work, 0, bottom, top - bottom, true);
    }
}

/* An object that ends in as many items as its length says. */
static __always_inline void copy_items(const struct sw_bpf_layout *layout, uint64_t object,
                                       uint64_t head_size, uint64_t item_size)
{
    uint64_t length = 0;
    if (!bpf_probe_read_user(&length, sizeof length, (void *)(object + layout->object.length)))
        sw_copy(object, head_size + length * item_size + 1);
}

static long copy_watched(uint32_t index, struct work *work)
{
    sw_copy(work->seat->watched[at_most(index, SW_BPF_WATCH_LIMIT - 1)], SW_BPF_WATCH_SIZE);
    return GO_ON;
}

/* Two code objects that follow each other at one address can differ in nothing but the letters of
 * their names. */
static __always_inline uint64_t copy_name(struct work *work, uint64_t name)
{
    const struct sw_bpf_layout *layout = &work->seat->layout;
    uint64_t at = sw_copy(name, layout->object.letters + NAME_WORDS * 8);
    if (!at)
        return 0;
    uint64_t length = word_at(work->draft, at + layout->object.length);
    uint64_t hash = length;
    at += layout->object.letters;
#pragma unroll
    for (uint64_t done = 0; done < NAME_WORDS * 8; done += 8) {
        /* Without a branch: all ones while letters are left, and fewer in the last word. */
        uint64_t mask = (uint64_t)((int64_t)(done - length) >> 63);
        uint64_t is_last = (uint64_t)((int64_t)(length - done - 8) >> 63);
        barrier_var(mask);
        barrier_var(is_last);
        mask &= ~(is_last << (length % 8 * 8));
        hash = mix(hash, word_at(work->draft, at + done) & mask);
    }
    return hash;
}

/* A code object may be freed before anybody asks for its name, so a new one is copied whole,
 * as long as there is room. */
static __always_inline void copy_code(struct work *work, uint64_t code)
{
    struct draft *draft = work->draft;
    const struct sw_bpf_layout *layout = &work->seat->layout;
    uint64_t at = sw_copy(code, layout->code.size);
    if (!at)
        return;
    uint64_t name = word_at(draft, at + layout->code.name);
    uint64_t file = word_at(draft, at + layout->code.file);
    uint64_t table = word_at(draft, at + layout->code.line_table);
    uint64_t slot = mix(work->seat->program, code);
    uint64_t mark = mix(mix(mix(mix(slot, name), file), table), copy_name(work, name));
    if (layout->code.version)
        mark += *(uint32_t *)body_at(draft, at + layout->code.version);
    uint64_t *known = &work->shared->seen[slot % SW_BPF_SEEN_COUNT];
    if (*known == mark || draft->used > draft->whole_code_limit)
        return;
    *known = mark;
    sw_copy(name, STRING_START);
    if (file != draft->last_file)
        sw_copy(file, STRING_START);
    draft->last_file = file;
    copy_items(layout, table, layout->object.bytes, 1);
    if (layout->code.bytecode)
        copy_items(layout, code, layout->code.bytecode, 2);
}

/* Returns the frame that the cframe names, and moves on to the one before it. */
static __always_inline uint64_t copy_cframe(struct work *work)
{
    struct draft *draft = work->draft;
    const struct sw_bpf_layout *layout = &work->seat->layout;
    uint64_t at = sw_copy(draft->cframe, layout->cframe.size);
    draft->cframe = at ? word_at(draft, at + layout->cframe.previous) : 0;
    return at ? word_at(draft, at + layout->cframe.frame) : 0;
}

static __always_inline void enter_state(struct work *work, uint64_t state)
{
    struct draft *draft = work->draft;
    const struct sw_bpf_layout *layout = &work->seat->layout;
    uint64_t at = sw_copy(state, layout->thread.size);
    draft->state = state;
    draft->frame = at ? word_at(draft, at + layout->thread.top) : 0;
    if (!layout->cframe.size)
        return;
    /* The walker always looks one cframe ahead. */
    draft->cframe = draft->frame;
    draft->frame = copy_cframe(work);
    copy_cframe(work);
}

/* A thread's own frames lie end to end, so the older ones in a page take one read, not one each. */
static __always_inline void copy_run(struct draft *draft, uint64_t newer, uint64_t frame_size)
{
    uint64_t page = newer - newer % PAGE;
    if (draft->frame - page >= newer - page || draft->frame - draft->run_address < draft->run_size)
        return;
    draft->run_address = page;
    draft->run_at = sw_copy(page, draft->frame + frame_size - page);
    draft->run_size = draft->run_at ? draft->frame + 1 - page : 0;
}

static __always_inline void copy_frame(struct work *work)
{
    struct draft *draft = work->draft;
    const struct sw_bpf_layout *layout = &work->seat->layout;
    uint64_t address = draft->frame;
    uint64_t at = address - draft->run_address < draft->run_size
                      ? draft->run_at + (address - draft->run_address)
                      : sw_copy(address, layout->frame.size);
    draft->frame = at ? word_at(draft, at + layout->frame.previous) : 0;
    if (!at ||
        (layout->frame.owner && *body_at(draft, at + layout->frame.owner) >= OWNER_EVALUATOR))
        return;
    if (layout->frame.owner && *body_at(draft, at + layout->frame.owner) == OWNER_THREAD)
        copy_run(draft, address, layout->frame.size);
    if (layout->frame.is_entry && *body_at(draft, at + layout->frame.is_entry))
        copy_cframe(work);
    uint64_t code = word_at(draft, at + layout->frame.code) & ~(uint64_t)REFERENCE_TAG_MASK;
    if (code == draft->last_code)
        return;
    draft->last_code = code;
    copy_code(work, code);
}

/* A chain that is a cycle ends when the body is full. */
static long follow_frames(uint32_t step, struct work *work)
{
    (void)step;
    struct draft *draft = work->draft;
    if (draft->frame && draft->frame - draft->state >= work->seat->layout.thread.extent) {
        copy_frame(work);
        return GO_ON;
    }
    uint64_t index = draft->root_count++;
    uint64_t state = work->seat->roots[at_most(index, SW_BPF_ROOTS - 1)];
    if (index >= SW_BPF_ROOTS || !state)
        return STOP;
    enter_state(work, state);
    return GO_ON;
}

/* The event's own registers are the kernel's, if the thread is in there. */
static __always_inline void copy_registers(struct sw_bpf_record *head)
{
    struct pt_regs user;
    bpf_probe_read_kernel(&user, sizeof user, (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    head->rbx = user.rbx;
    head->rbp = user.rbp;
    head->r12 = user.r12;
    head->r13 = user.r13;
    head->r14 = user.r14;
    head->r15 = user.r15;
    head->rsp = user.rsp;
    head->rip = user.rip;
    head->rdi = user.rdi;
    head->flaws = (uint16_t)user.cs == USER_CODE_SEGMENT ? 0 : SW_BPF_NARROW;
}

static __always_inline void copy_kernel_stack(struct pt_regs *event, struct draft *draft)
{
    if (event->rip == draft->head.rip)
        return;
    long size = bpf_get_stack(event, draft->body, SW_BPF_KERNEL_DEPTH * 8, 0);
    draft->used = draft->head.kernel_size = size > 0 ? size : 0;
}

int sw_sample(struct pt_regs *event);
int sw_name(void *nothing);

/* Returns nonzero to have the kernel count the event, and so switch a starter off. */
SEC("perf_event")
int sw_sample(struct pt_regs *event)
{
    uint32_t first = 0;
    union sw_bpf_ticket ticket = {bpf_get_attach_cookie(event)};
    struct draft *draft = own_draft();
    struct sw_bpf_shared *shared = bpf_map_lookup_elem(&sw_shared, &first);
    if (!draft || !shared)
        return ticket.is_starter;
    struct work work = {draft, shared, &shared->seats[ticket.seat % SW_BPF_SEAT_COUNT]};
    if (ticket.is_starter && work.seat->has_started)
        return 1;
    work.seat->has_started = true;

    draft->used = draft->root_count = draft->frame = draft->last_code = draft->last_file =
        draft->run_size = 0;
    draft->head = (struct sw_bpf_record){ticket, bpf_ktime_get_ns()};
    copy_registers(&draft->head);
    if (work.seat->is_native) {
        copy_kernel_stack(event, draft);
        copy_stack(&work);
    }
    bpf_loop(work.seat->watch_count, copy_watched, &work, 0);
    draft->whole_code_limit = draft->used + (SW_BPF_BODY_LIMIT - draft->used) / 4;
    if (!draft->head.flaws)
        bpf_loop(STEP_LIMIT, follow_frames, &work, 0);
    uint64_t size = at_most(draft->head.flaws ? 0 : draft->used, SW_BPF_BODY_LIMIT);
    /* The recorder looks at each tick. Waking it would cost this thread another interrupt. */
    if (bpf_ringbuf_output(&sw_ring, &draft->head, sizeof draft->head + size, BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&shared->lost, 1);
    return draft->head.ticket.is_starter;
}

/* Is attached to nothing: the recorder runs it, to ask the kernel for the name of an address. */
SEC("raw_tp")
int sw_name(void *nothing)
{
    (void)nothing;
    static const char format[] = "%ps";
    uint32_t first = 0;
    struct sw_bpf_shared *shared = bpf_map_lookup_elem(&sw_shared, &first);
    if (!shared)
        return 0;
    __u64 address = shared->named_address;
    bpf_snprintf(shared->name, sizeof shared->name, format, &address, sizeof address);
    return 0;
}
