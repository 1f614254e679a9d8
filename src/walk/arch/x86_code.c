/* The instructions of x86, with 64 bits or 32, that unwinding and finding variables need. */
#include "walk/architecture.h"

#include "base/alloc.h"

#include <string.h>

#if defined(__x86_64__) || defined(__i386__)

enum {
    PROLOGUE_LIMIT = 160, /* bytes, with the other instructions that compilers mix into it */
    EPILOGUE_LIMIT = 128,
    PROBE_INTERVAL = 4096,
    NUMBER_OF_RSP = 4,
};

/* What an operand is added to. */
enum origin {
    NOTHING,
    NEXT_INSTRUCTION,
    OFFSET_TABLE,
};

/* The bytes before a 32-bit operand, as a little-endian number. */
static const struct reference {
    enum sw_reference_kind kind;
    uint32_t size, mask, value;
    enum origin origin;
    uint32_t trailing; /* bytes of the instruction after the operand */
} references[] = {
#ifdef __x86_64__
    {SW_REFERENCE_LOAD, 3, 0xc7fffb, 0x058b48, NEXT_INSTRUCTION, 0},    /* mov x(%rip), %reg */
    {SW_REFERENCE_STORE, 2, 0xffff, 0x05c7, NEXT_INSTRUCTION, 4},       /* movl $n, x(%rip) */
    {SW_REFERENCE_ADDRESS, 3, 0xc7fffb, 0x058d48, NEXT_INSTRUCTION, 0}, /* lea x(%rip), %reg */
#else
    {SW_REFERENCE_LOAD, 2, 0xc0ff, 0x808b, OFFSET_TABLE, 0},    /* mov x(%reg), %reg */
    {SW_REFERENCE_LOAD, 2, 0xc7ff, 0x058b, NOTHING, 0},         /* mov x, %reg */
    {SW_REFERENCE_LOAD, 1, 0xff, 0xa1, NOTHING, 0},             /* mov x, %eax */
    {SW_REFERENCE_STORE, 2, 0xf8ff, 0x80c7, OFFSET_TABLE, 4},   /* movl $n, x(%reg) */
    {SW_REFERENCE_STORE, 2, 0xffff, 0x05c7, NOTHING, 4},        /* movl $n, x */
    {SW_REFERENCE_ADDRESS, 2, 0xc0ff, 0x808d, OFFSET_TABLE, 0}, /* lea x(%reg), %reg */
    {SW_REFERENCE_ADDRESS, 1, 0xff, 0x68, NOTHING, 0},          /* push $x */
#endif
    {SW_REFERENCE_ADDRESS, 1, 0xf8, 0xb8, NOTHING, 0},           /* mov $x, %reg */
    {SW_REFERENCE_CALL, 1, 0xfe, 0xe8, NEXT_INSTRUCTION, 0},     /* call x, jmp x */
    {SW_REFERENCE_JUMP, 1, 0xff, 0xe9, NEXT_INSTRUCTION, 0},     /* jmp x */
    {SW_REFERENCE_JUMP, 2, 0xf0ff, 0x800f, NEXT_INSTRUCTION, 0}, /* jcc x */
};

/* WIDE is the prefix of an instruction on whole words. The numbers are as instructions have them.
 */
#ifdef __x86_64__
#define WIDE "\x48"
#define LANDING "\xf3\x0f\x1e\xfa"
static const uint8_t machine_numbers[SW_CALLEE_SAVED_COUNT] = {3, 5, 12, 13, 14, 15};
#else
#define WIDE ""
#define LANDING "\xf3\x0f\x1e\xfb"
static const uint8_t machine_numbers[SW_CALLEE_SAVED_COUNT] = {3, 5, 6, 7};
#endif

enum {
    PREFIX_SIZE = sizeof WIDE - 1,
    MOVE_SIZE = PREFIX_SIZE + 2, /* between registers */
};

#define ACCEPT(cursor, pattern) accept_bytes(cursor, pattern, sizeof(pattern) - 1)

static bool accept_bytes(struct sw_cursor *cursor, const char *pattern, size_t size)
{
    if (sw_cursor_left(cursor) < size ||
        memcmp(cursor->bytes.data + cursor->position, pattern, size) != 0)
        return false;
    cursor->position += size;
    return true;
}

static int64_t take_signed(struct sw_cursor *cursor, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((sw_cursor_number(cursor, size) ^ sign) - sign);
}

static struct sw_cursor cursor_at(struct sw_bytes code, size_t position)
{
    return (struct sw_cursor){.bytes = code, .position = position};
}

/* The length of an instruction with one opcode byte and a ModRM operand. */
static size_t length_with_operand(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, operand = modrm & 7;
    if (mode == 3)
        return 2;
    size_t length = operand == 4 ? 3 : 2;
    if (mode == 0)
        return length + (operand == 5 || (operand == 4 && (sib & 7) == 5) ? 4 : 0);
    return length + (mode == 1 ? 1 : 4);
}

enum sw_call_kind sw_machine_last_call(struct sw_bytes code, uint64_t end, uint64_t *target)
{
    if (code.size >= 5 && code.data[code.size - 5] == 0xe8) {
        struct sw_cursor cursor = cursor_at(code, code.size - 4);
        int64_t distance = take_signed(&cursor, 4);
        /* The last bytes of an indirect call, read as a distance, are far larger than this. */
        if (distance > -(1 << 28) && distance < 1 << 28) {
            *target = end + (uint64_t)distance;
            return SW_CALL_DIRECT;
        }
    }
    for (size_t length = 2; length <= SW_MIN(code.size, SW_CALL_SIZE_LIMIT); length++) {
        const uint8_t *call = code.data + code.size - length;
        if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
            length_with_operand(call[1], length > 2 ? call[2] : 0) == length)
            return SW_CALL_INDIRECT;
    }
    return SW_CALL_NONE;
}

bool sw_machine_next_reference(const struct sw_machine_code *code, size_t *position,
                               enum sw_reference_kind kind, uint64_t *target)
{
    for (; *position + 4 < code->bytes.size; ++*position) {
        uint32_t start;
        memcpy(&start, code->bytes.data + *position, sizeof start);
        for (const struct reference *row = references; row < references + SW_COUNT(references);
             row++) {
            size_t end = *position + row->size + 4 + row->trailing;
            if (row->kind != kind || (start & row->mask) != row->value || end > code->bytes.size)
                continue;
            const uint64_t origins[] = {0, code->address + end, code->offset_table};
            struct sw_cursor operand = cursor_at(code->bytes, *position + row->size);
            *target = (sw_word)(origins[row->origin] + (uint64_t)take_signed(&operand, 4));
            return true;
        }
    }
    return false;
}

bool sw_machine_jumps_into(struct sw_bytes code, uint64_t address, struct sw_address_range target)
{
    for (size_t i = 0; i < code.size; i++) {
        uint8_t opcode = code.data[i];
        bool is_near = opcode == 0xe9 || (i && code.data[i - 1] == 0x0f && opcode >> 4 == 8);
        if (!is_near && opcode != 0xeb)
            continue;
        struct sw_cursor cursor = cursor_at(code, i + 1);
        uint64_t to = (uint64_t)take_signed(&cursor, is_near ? 4 : 1);
        to += address + cursor.position;
        if (!cursor.failed &&
            (is_near ? to >= target.start && to < target.end : to == target.start))
            return true;
    }
    return false;
}

uint64_t sw_machine_stub_slot(const struct sw_machine_code *code)
{
    struct sw_cursor cursor = cursor_at(code->bytes, 0);
    ACCEPT(&cursor, LANDING);
    ACCEPT(&cursor, "\xf2"); /* bnd */
    uint64_t origin;
    if (ACCEPT(&cursor, "\xff\x25")) /* jmp *N(%rip), or jmp *N */
        origin = SW_BY_WORD(code->address + cursor.position + 4, 0);
    else if (SW_WORD_SIZE == 4 && ACCEPT(&cursor, "\xff\xa3")) /* jmp *N(%ebx) */
        origin = code->offset_table;
    else
        return 0;
    sw_word slot = (sw_word)(origin + (uint64_t)take_signed(&cursor, 4));
    return cursor.failed ? 0 : slot;
}

/* Takes an instruction that adds a constant to rsp, and returns the constant, or 0. */
static int64_t take_stack_change(struct sw_cursor *cursor)
{
    if (ACCEPT(cursor, WIDE "\x83\xec"))
        return -take_signed(cursor, 1);
    if (ACCEPT(cursor, WIDE "\x81\xec"))
        return -take_signed(cursor, 4);
    if (ACCEPT(cursor, WIDE "\x83\xc4") || ACCEPT(cursor, WIDE "\x8d\x64\x24"))
        return take_signed(cursor, 1);
    if (ACCEPT(cursor, WIDE "\x81\xc4") || ACCEPT(cursor, WIDE "\x8d\xa4\x24"))
        return take_signed(cursor, 4);
    return 0;
}

/* Whether an instruction on whole words could start here. */
static bool is_wide(const uint8_t *code)
{
    return !PREFIX_SIZE || (code[0] & ~4) == 0x48;
}

/* The number of the register that this instruction combines into rsp by `opcode`, or -1. */
static int source_for_rsp(const uint8_t *code, uint8_t opcode)
{
    const uint8_t *rest = code + PREFIX_SIZE;
    if (!is_wide(code) || rest[0] != opcode || (rest[1] & 0xc7) != (0xc0 | NUMBER_OF_RSP))
        return -1;
    return (PREFIX_SIZE ? (code[0] & 4) << 1 : 0) | (rest[1] >> 3 & 7);
}

static bool moves_stack_freely(struct sw_bytes code)
{
    for (size_t i = 0; i + MOVE_SIZE <= code.size; i++) {
        const uint8_t *at = code.data + i;
        if (!is_wide(at))
            continue;
        int copied = source_for_rsp(at, 0x89);
        bool aligns = (at[PREFIX_SIZE] & ~2) == 0x81 && at[PREFIX_SIZE + 1] == 0xe4;
        if (aligns || source_for_rsp(at, 0x29) >= 0 ||
            (copied >= 0 && copied != machine_numbers[SW_REGISTER_FP]))
            return true;
    }
    return false;
}

/* Stack-clash protection lowers rsp a page at a time, in a row or in a loop that ends at r11. */
static uint64_t prologue_locals_size(struct sw_cursor cursor)
{
    uint64_t size = 0;
    bool in_loop = false;
    while (sw_cursor_left(&cursor)) {
        if (ACCEPT(&cursor, "\x4c\x8d\x9c\x24")) { /* lea N(%rsp), %r11 */
            size -= (uint64_t)take_signed(&cursor, 4);
            in_loop = true;
        }
        int64_t change = take_stack_change(&cursor);
        if (change > 0)
            break;
        if (!change) {
            sw_cursor_take(&cursor, 1);
            continue;
        }
        size -= in_loop ? 0 : (uint64_t)change;
        in_loop = false;
        if (change != -PROBE_INTERVAL)
            break;
    }
    return size;
}

struct sw_frame_shape sw_machine_frame_shape(struct sw_bytes function)
{
    static const char set_frame_pointer[] = WIDE "\x89\xe5";
    const uint8_t *start =
        function.size ? memmem(function.data, function.size, set_frame_pointer, MOVE_SIZE) : NULL;
    if (!start)
        return (struct sw_frame_shape){0};
    size_t left = function.size - (size_t)(start - function.data);
    struct sw_bytes prologue = {start, SW_MIN(left, PROLOGUE_LIMIT)};
    return (struct sw_frame_shape){(uint32_t)prologue_locals_size(cursor_at(prologue, 0)),
                                   !moves_stack_freely(function)};
}

/* Takes pops up to a return, and adds their size. */
static bool take_return(struct sw_cursor *cursor, int64_t *size)
{
    for (int count = 0; count <= SW_REGISTER_COUNT; count++) {
        ACCEPT(cursor, "\xc5\xf8\x77"); /* vzeroupper */
        if (ACCEPT(cursor, "\xc3") || ACCEPT(cursor, "\xf3\xc3"))
            return true;
        if (PREFIX_SIZE)
            ACCEPT(cursor, "\x41");
        if ((sw_cursor_number(cursor, 1) & 0xf8) != 0x58)
            return false;
        *size += SW_WORD_SIZE;
    }
    return false;
}

/* Code that realigns its stack restores rsp from another register shortly before `end`. */
static enum sw_register epilogue_base(struct sw_bytes code, size_t end)
{
    for (size_t i = end - SW_MIN(end, EPILOGUE_LIMIT); i + MOVE_SIZE <= end; i++)
        for (int index = 0; index < SW_CALLEE_SAVED_COUNT; index++)
            if (source_for_rsp(code.data + i, 0x89) == machine_numbers[index])
                return (enum sw_register)index;
    return SW_REGISTER_SP;
}

size_t sw_machine_next_epilogue(struct sw_bytes code, struct sw_epilogue *epilogue)
{
    for (size_t i = 0; i < code.size; i++) {
        if (!is_wide(code.data + i))
            continue;
        struct sw_cursor cursor = cursor_at(code, i);
        int64_t size = take_stack_change(&cursor);
        if (size > 0 && take_return(&cursor, &size)) {
            *epilogue = (struct sw_epilogue){epilogue_base(code, i), (uint32_t)size};
            return cursor.position;
        }
    }
    return 0;
}

#endif
