#include "jitlog/code.h"

#include "jitlog/capstone.h"

#include <string.h>

enum {
    JMP = 0xe9,
    NEAR_JUMP_SIZE = 5,
    FAR_JUMP_SIZE = 13,
    LONGEST_INSTRUCTION = 16,
};

/* Where the 32-bit displacement at `at` of a range's code points, from the range's start. */
static int64_t pointed_at(const struct sw_jit_range *range, size_t at)
{
    struct sw_cursor cursor = {{range->code.items, range->code.count}, .position = at};
    return (int64_t)(range->code_offset + at + 4) + (int32_t)sw_cursor_number(&cursor, 4);
}

/* Where a jump or a call enters the range. On x86-64 a table of pointers lies before that.
 * The log does not say how long the table is, but the code reads every slot of it: with
 * `push [rip+N]` in a guard's stub, and otherwise with `mov REGISTER, [rip+N]`. */
static uint64_t entry_of(const struct sw_jit_forest *forest, const struct sw_jit_range *range)
{
    if (forest->is_32_bit || !forest->is_x86)
        return range->start;
    int64_t size = 0;
    const uint8_t *code = range->code.items;
    for (size_t at = 2; at + 4 <= range->code.count; at++) {
        bool is_push = code[at - 2] == 0xff && code[at - 1] == 0x35;
        bool is_move = code[at - 2] == 0x8b && (code[at - 1] & 0xc7) == 0x05;
        int64_t slot = is_push || is_move ? pointed_at(range, at) : -1;
        if (slot >= 0 && slot % 8 == 0 && slot + 8 <= range->code_offset)
            size = SW_MAX(size, slot + 8);
    }
    return range->start + (size + 15) / 16 * 16;
}

/* Of the trace's last range by then. */
static uint64_t entry_by(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace,
                         uint64_t position)
{
    const struct sw_jit_range *first = &forest->ranges.items[trace->first_range];
    const struct sw_jit_range *range = first + trace->range_count - 1;
    while (range > first && range->position > position)
        range--;
    return entry_of(forest, range);
}

static void put_number(uint8_t *to, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = number >> (8 * i);
}

/* `mov r11, TARGET; jmp r11` */
static void put_far_jump(uint8_t *to, uint64_t target)
{
    memcpy(to, (const uint8_t[]){0x49, 0xbb}, 2);
    put_number(to + 2, target, 8);
    memcpy(to + 10, (const uint8_t[]){0x41, 0xff, 0xe3}, 3);
}

/* Where in `range->code` the displacement of a guard's jump is, or 0. It is the last jump in the
 * guard that leaves for a stub. A guard that has no code gets a jump when it first fails, which is
 * written over whatever follows it. */
static size_t find_exit(const struct sw_jit_range *range, const struct sw_jit_op *guard)
{
    if (guard->offset < range->code_offset)
        return 0;
    const uint8_t *code = range->code.items;
    size_t start = guard->offset - range->code_offset;
    if (!guard->size)
        return start + NEAR_JUMP_SIZE <= range->code.count ? start + 1 : 0;
    for (size_t end = start + guard->size; end >= start + NEAR_JUMP_SIZE; end--) {
        size_t at = end - 4;
        bool is_jump = code[at - 1] == JMP ||
                       (at >= start + 2 && code[at - 2] == 0x0f && (code[at - 1] & 0xf0) == 0x80);
        int64_t stub = is_jump ? pointed_at(range, at) - range->code_offset : 0;
        if (stub >= (int64_t)end && stub < (int64_t)range->code.count)
            return at;
    }
    return 0;
}

/* A bridge that is out of the jump's reach is reached through the guard's stub. */
static void stitch(const struct sw_jit_forest *forest, const struct sw_jit_range *range,
                   const struct sw_jit_op *guard, uint64_t target, uint8_t *code)
{
    size_t at = find_exit(range, guard);
    if (!at)
        return;
    uint64_t distance = target - (range->start + range->code_offset + at + 4);
    if (forest->is_32_bit || (int64_t)distance == (int32_t)distance) {
        if (!guard->size)
            code[at - 1] = JMP;
        put_number(code + at, distance, 4);
    } else if (guard->size) {
        size_t stub = pointed_at(range, at) - range->code_offset;
        if (stub + FAR_JUMP_SIZE <= range->code.count)
            put_far_jump(code + stub, target);
    }
}

/* A copy of `range->code` as of `position`, for the caller to free. */
static uint8_t *patched_code(const struct sw_jit_forest *forest, const struct sw_jit_range *range,
                             uint64_t position)
{
    uint8_t *code = sw_alloc(range->code.count + 1, 1);
    if (!range->code.count)
        return code;
    memcpy(code, range->code.items, range->code.count);
    const struct sw_jit_trace *trace = &forest->traces.items[range->trace];
    for (size_t i = 0, count = forest->is_x86 ? range->op_count : 0; i < count; i++) {
        const struct sw_jit_op *op = &trace->stages[SW_JIT_ASM].ops.items[range->first_op + i];
        if (!sw_jit_is_guard(forest, op))
            continue;
        const struct sw_jit_trace *bridge =
            sw_jit_follow(forest, (struct sw_jit_site){trace, op}, position).trace;
        if (bridge && bridge->parent_op == range->first_op + i)
            stitch(forest, range, op, entry_by(forest, bridge, bridge->stitch_position), code);
    }
    return code;
}

struct work {
    const struct sw_jit_forest *forest;
    const struct sw_jit_trace *trace;
    uint64_t position;
    struct sw_capstone *capstone;
    struct sw_jit_listing *listing;
};

static struct sw_jit_instruction *decode(const struct work *work, struct sw_bytes code,
                                         uint64_t address, uint32_t op)
{
    struct sw_jit_instruction instruction = {address, .op = op};
    code.size = SW_MIN(code.size, LONGEST_INSTRUCTION);
    instruction.size = sw_capstone_decode(work->capstone, code, address, instruction.text,
                                          sizeof instruction.text);
    memcpy(instruction.bytes, code.data, instruction.size);
    SW_VECTOR_PUSH(&work->listing->instructions, instruction);
    return &work->listing->instructions.items[work->listing->instructions.count - 1];
}

static void list_redirect(const struct work *work, const struct sw_jit_range *range)
{
    const struct sw_jit_forest *forest = work->forest;
    const struct sw_jit_redirect *redirect = &forest->redirects.items[work->trace->redirect - 1];
    const struct sw_jit_trace *to = sw_jit_linked(forest, redirect->trace);
    if (!to || !to->range_count || redirect->position > work->position || !forest->is_x86)
        return;
    uint64_t from = entry_of(forest, range), target = entry_by(forest, to, redirect->position);
    uint8_t code[FAR_JUMP_SIZE] = {JMP};
    size_t size = forest->is_32_bit || target <= INT32_MAX ? NEAR_JUMP_SIZE : FAR_JUMP_SIZE;
    if (size == FAR_JUMP_SIZE)
        put_far_jump(code, target);
    else
        put_number(code + 1, target - from - size, 4);
    for (size_t at = 0; at < size;) {
        struct sw_jit_instruction *instruction =
            decode(work, (struct sw_bytes){code + at, size - at}, from + at, range->first_op);
        instruction->is_patched = true;
        at += instruction->size;
        instruction->leads_to.trace = at == size ? to : NULL;
    }
}

static bool is_one_of(const struct sw_jit_instruction *instruction, const char *const *mnemonics)
{
    size_t length = strcspn(instruction->text, " ");
    for (; *mnemonics; mnemonics++)
        if (strlen(*mnemonics) == length && strncmp(instruction->text, *mnemonics, length) == 0)
            return true;
    return false;
}

/* Finds the instruction by which an operation leaves, and the stubs that follow the last one. */
static void mark_exit(const struct work *work, const struct sw_jit_range *range,
                      const struct sw_jit_op *op, size_t first)
{
    static const char *const calls[] = {"call", "bl", "blr", "blx", "bctrl", "basr", NULL};
    static const char *const ends[] = {"jmp", "ret", "b", "br", "bx", "bctr", NULL};
    const struct sw_jit_op *ops = work->trace->stages[SW_JIT_ASM].ops.items;
    bool is_guard = sw_jit_is_guard(work->forest, op), has_left = false;
    bool is_last = op == &ops[range->first_op + range->op_count - 1];
    size_t exit = is_guard && work->forest->is_x86 ? find_exit(range, op) : 0;
    for (size_t i = first; i < work->listing->instructions.count; i++) {
        struct sw_jit_instruction *instruction = &work->listing->instructions.items[i];
        uint64_t end = instruction->address + instruction->size - range->start - range->code_offset;
        bool leaves = is_guard
                          ? (exit ? end == exit + 4 : i + 1 == work->listing->instructions.count)
                          : is_one_of(instruction, is_last ? ends : calls);
        instruction->is_stub = is_last && has_left;
        if (leaves && !has_left)
            instruction->leads_to =
                sw_jit_follow(work->forest, (struct sw_jit_site){work->trace, op}, work->position);
        has_left |= leaves;
    }
}

static void list_range(const struct work *work, const struct sw_jit_range *range)
{
    SW_AUTO_FREE uint8_t *code = patched_code(work->forest, range, work->position);
    size_t at = 0;
    for (uint32_t i = range->first_op; i < range->first_op + range->op_count; i++) {
        const struct sw_jit_op *op = &work->trace->stages[SW_JIT_ASM].ops.items[i];
        if (op->offset < range->code_offset)
            continue;
        size_t start = op->offset - range->code_offset, end = start + op->size;
        if (!op->size && at == start && at + NEAR_JUMP_SIZE <= range->code.count &&
            code[at] == JMP && sw_jit_is_guard(work->forest, op) &&
            sw_jit_follow(work->forest, (struct sw_jit_site){work->trace, op}, work->position)
                .trace)
            end += NEAR_JUMP_SIZE;
        size_t first = work->listing->instructions.count;
        while (at < end) {
            struct sw_jit_instruction *instruction =
                decode(work, (struct sw_bytes){code + at, end - at},
                       range->start + range->code_offset + at, i);
            instruction->is_patched =
                memcmp(code + at, range->code.items + at, instruction->size) != 0;
            at += instruction->size;
        }
        mark_exit(work, range, op, first);
    }
}

bool sw_jit_disassemble(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace,
                        uint64_t position, struct sw_jit_listing *listing, struct sw_error *error)
{
    struct work work = {forest, trace, position, .listing = listing};
    work.capstone =
        sw_capstone_open(sw_jit_text(forest, forest->machine), forest->is_32_bit, error);
    if (!work.capstone)
        return false;
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct sw_jit_range *range = &forest->ranges.items[trace->first_range + i];
        if (trace->redirect && i + 1 == trace->range_count && range->op_count)
            list_redirect(&work, range);
        list_range(&work, range);
    }
    sw_capstone_close(work.capstone);
    return true;
}

bool sw_jit_can_disassemble(const struct sw_jit_forest *forest, struct sw_error *error)
{
    return sw_jit_disassemble(forest, &(struct sw_jit_trace){0}, SW_JIT_AT_END, NULL, error);
}
