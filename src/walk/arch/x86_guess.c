/* The frames of x86 code that has no unwind information. */
#include "walk/generated_code.h"

#include "base/alloc.h"
#include "walk/architecture.h"

#if defined(__x86_64__) || defined(__i386__)

enum {
    WORD = SW_WORD_SIZE,
    LONGEST_INSTRUCTION = 7, /* of those below */
    FRAME_SIZE_LIMIT = 1 << 20,
};

enum operation {
    OTHER,
    LANDING, /* endbr64 */
    PUSH,
    SET_FP,
    RESERVE,
    RETURN,
};

struct instruction {
    uint8_t bytes[4];
    uint8_t size, operand_size;
    uint8_t operation;
    uint8_t pushed; /* SW_REGISTER_COUNT for one that need not be kept */
};

static const struct instruction instructions[] = {
    {{0x55}, 1, 0, PUSH, SW_REGISTER_FP},
    {{0x50}, 1, 0, PUSH, SW_REGISTER_COUNT},
#ifdef __x86_64__
    {{0xf3, 0x0f, 0x1e, 0xfa}, 4, 0, LANDING, 0},
    {{0x53}, 1, 0, PUSH, SW_REGISTER_RBX},
    {{0x41, 0x54}, 2, 0, PUSH, SW_REGISTER_R12},
    {{0x41, 0x55}, 2, 0, PUSH, SW_REGISTER_R13},
    {{0x41, 0x56}, 2, 0, PUSH, SW_REGISTER_R14},
    {{0x41, 0x57}, 2, 0, PUSH, SW_REGISTER_R15},
    {{0x48, 0x89, 0xe5}, 3, 0, SET_FP, 0},
    {{0x48, 0x8b, 0xec}, 3, 0, SET_FP, 0},
    {{0x48, 0x83, 0xec}, 3, 1, RESERVE, 0},
    {{0x48, 0x81, 0xec}, 3, 4, RESERVE, 0},
#else
    {{0xf3, 0x0f, 0x1e, 0xfb}, 4, 0, LANDING, 0},
    {{0x53}, 1, 0, PUSH, SW_REGISTER_EBX},
    {{0x56}, 1, 0, PUSH, SW_REGISTER_ESI},
    {{0x57}, 1, 0, PUSH, SW_REGISTER_EDI},
    {{0x89, 0xe5}, 2, 0, SET_FP, 0},
    {{0x8b, 0xec}, 2, 0, SET_FP, 0},
    {{0x83, 0xec}, 2, 1, RESERVE, 0},
    {{0x81, 0xec}, 2, 4, RESERVE, 0},
#endif
    {{0xc3}, 1, 0, RETURN, 0},
    {{0xc2}, 1, 2, RETURN, 0},
    {{0}, 0, 0, OTHER, 0},
};

static const struct instruction *decode(const uint8_t *code)
{
    for (const struct instruction *known = instructions;; known++) {
        size_t same = 0;
        while (same < known->size && code[same] == known->bytes[same])
            same++;
        if (same == known->size)
            return known;
    }
}

static struct sw_unwind_row above_sp(int32_t frame_size)
{
    return (struct sw_unwind_row){
        .cfa_offset = frame_size,
        .cfa_rule = SW_CFA_OFFSET,
        .cfa_register = SW_REGISTER_SP,
        .saved = 1 << SW_REGISTER_PC,
        .base[SW_REGISTER_PC] = SW_BASE_CFA,
        .offset[SW_REGISTER_PC] = -WORD,
    };
}

struct sw_unwind_row sw_machine_entry_row(void)
{
    return above_sp(WORD);
}

static void push(struct sw_unwind_row *row, unsigned index)
{
    row->cfa_offset += WORD;
    if (index == SW_REGISTER_COUNT || row->saved >> index & 1)
        return;
    row->saved |= 1 << index;
    row->base[index] = SW_BASE_CFA;
    row->offset[index] = -row->cfa_offset;
}

static struct sw_unwind_row by_frame_pointer(void)
{
    struct sw_unwind_row row = above_sp(WORD);
    push(&row, SW_REGISTER_FP);
    row.cfa_register = SW_REGISTER_FP;
    row.lost = ((1 << SW_CALLEE_SAVED_COUNT) - 1) & ~row.saved;
    return row;
}

/* The frame as the pushes before `pc` leave it. Returns whether they set up a frame pointer. */
static bool follow_prologue(struct sw_reader *reader, uint64_t start, uint64_t pc,
                            struct sw_unwind_row *row)
{
    uint8_t code[SW_PROLOGUE_LIMIT + LONGEST_INSTRUCTION] = {0};
    size_t size = SW_MIN(pc - start, SW_PROLOGUE_LIMIT);
    bool sets_fp = false;
    if (!sw_read(reader, start, code, size))
        return false;
    for (size_t at = 0; at < size;) {
        const struct instruction *next = decode(code + at);
        uint32_t operand = 0;
        for (size_t i = next->operand_size; i-- > 0;)
            operand = operand << 8 | code[at + next->size + i];
        if (next->operation == OTHER || next->operation == RETURN || operand > FRAME_SIZE_LIMIT)
            break;
        if (next->operation == PUSH)
            push(row, next->pushed);
        row->cfa_offset += (int32_t)operand;
        sets_fp |= next->operation == SET_FP;
        at += next->size + next->operand_size;
    }
    return sets_fp;
}

size_t sw_generated_code_guess(struct sw_reader *code, uint64_t function_start, uint64_t pc,
                               bool after_call, struct sw_unwind_row rows[SW_GUESS_LIMIT])
{
    size_t count = 0;
    uint8_t bytes[sizeof instructions->bytes] = {0};
    if (!after_call && !sw_read(code, pc, bytes, sizeof bytes))
        sw_read(code, pc, bytes, 1); /* it may be the last byte of its mapping */
    const struct instruction *next = decode(bytes);
    if (pc == function_start || next->operation == RETURN || next->operation == LANDING ||
        (next->operation == PUSH && next->pushed == SW_REGISTER_FP))
        rows[count++] = above_sp(WORD);
    else if (next->operation == SET_FP)
        rows[count++] = above_sp(2 * WORD);

    struct sw_unwind_row pushed = above_sp(WORD);
    bool sets_fp = function_start && follow_prologue(code, function_start, pc, &pushed);
    bool has_prologue = pushed.cfa_offset > WORD;
    if (has_prologue && !sets_fp)
        rows[count++] = pushed;
    rows[count++] = by_frame_pointer();
    if (has_prologue && sets_fp) /* a sleeper's frame pointer is not known */
        rows[count++] = pushed;
    if (!after_call)
        rows[count++] = above_sp(WORD);
    return count;
}

#endif
