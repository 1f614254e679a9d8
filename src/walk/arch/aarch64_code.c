/* The instructions of 64-bit Arm that unwinding and finding variables need. */
#include "walk/architecture.h"
#include "walk/generated_code.h"

#include "base/alloc.h"

#ifdef __aarch64__

enum {
    SIZE = 4,
    X19 = 19,
    X29 = 29,
    X30 = 30,
    SP = 31,
    LOOK_BACK = 48, /* instructions between the two halves of an address */
};

/* Each is a mask, and what the instruction has under it. */
#define BL 0xfc000000, 0x94000000
#define B 0xfc000000, 0x14000000
#define B_CONDITION 0xff000010, 0x54000000
#define CBZ 0x7e000000, 0x34000000
#define TBZ 0x7e000000, 0x36000000
#define BLR 0xfefff000, 0xd63f0000 /* with or without authentication */
#define RET 0xfffff000, 0xd65f0000
#define HINT 0xfffff01f, 0xd503201f /* landing pads and the signing of return addresses */
#define ADRP 0x9f000000, 0x90000000
#define ADD 0xff800000, 0x91000000
#define SUB_SP 0xff8003ff, 0xd10003ff
#define LDR_X 0xffc00000, 0xf9400000
#define STR_W 0xffc00000, 0xb9000000
#define STR_AT_SP 0xffc003e0, 0xf90003e0
#define STR_PUSH 0xffe00fe0, 0xf8000fe0
#define STP_AT_SP 0xffc003e0, 0xa90003e0
#define STP_PUSH 0xffc003e0, 0xa98003e0

static bool is(uint32_t instruction, uint32_t mask, uint32_t value)
{
    return (instruction & mask) == value;
}

static uint32_t field(uint32_t instruction, int lowest, int count)
{
    return instruction >> lowest & ((1U << count) - 1);
}

static int64_t signed_field(uint32_t instruction, int lowest, int count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (field(instruction, lowest, count) ^ sign) - sign;
}

/* Of an addition or a subtraction. */
static uint32_t constant(uint32_t instruction)
{
    return field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
}

/* Zero, which is no instruction, beyond the end. */
static uint32_t instruction_at(struct sw_bytes code, size_t position)
{
    struct sw_cursor cursor = {.bytes = code};
    sw_cursor_take(&cursor, position);
    return (uint32_t)sw_cursor_number(&cursor, SIZE);
}

enum sw_call_kind sw_machine_last_call(struct sw_bytes code, uint64_t end, uint64_t *target)
{
    uint32_t last = end % SIZE ? 0 : instruction_at(code, code.size - SIZE);
    if (!is(last, BL))
        return is(last, BLR) ? SW_CALL_INDIRECT : SW_CALL_NONE;
    *target = end - SIZE + (uint64_t)(SIZE * signed_field(last, 0, 26));
    return SW_CALL_DIRECT;
}

/* How far an instruction jumps, or 0. */
static int64_t jump_distance(uint32_t instruction)
{
    if (is(instruction, B))
        return SIZE * signed_field(instruction, 0, 26);
    if (is(instruction, B_CONDITION) || is(instruction, CBZ))
        return SIZE * signed_field(instruction, 5, 19);
    return is(instruction, TBZ) ? SIZE * signed_field(instruction, 5, 14) : 0;
}

bool sw_machine_jumps_into(struct sw_bytes code, uint64_t address, struct sw_address_range target)
{
    for (size_t at = 0; at < code.size; at += SIZE) {
        int64_t distance = jump_distance(instruction_at(code, at));
        if (distance && sw_range_holds(target, address + at + (uint64_t)distance))
            return true;
    }
    return false;
}

/* The address that the instructions before `position` have put in a register, or 0. */
static uint64_t address_in(const struct sw_machine_code *code, size_t position, uint32_t number)
{
    uint64_t added = 0;
    for (size_t back = SIZE; back <= SW_MIN(position, SIZE * LOOK_BACK); back += SIZE) {
        uint32_t instruction = instruction_at(code->bytes, position - back);
        if (field(instruction, 0, 5) != number)
            continue;
        if (is(instruction, ADRP)) {
            int64_t pages = 4 * signed_field(instruction, 5, 19) + field(instruction, 29, 2);
            return (((code->address + position - back) >> 12) + (uint64_t)pages) * 4096 + added;
        }
        if (is(instruction, LDR_X))
            break;
        if (is(instruction, ADD)) {
            added += constant(instruction);
            number = field(instruction, 5, 5);
        }
    }
    return 0;
}

static uint64_t reference_at(const struct sw_machine_code *code, size_t position,
                             enum sw_reference_kind kind)
{
    uint32_t instruction = instruction_at(code->bytes, position);
    int64_t distance = 0;
    if (kind == SW_REFERENCE_JUMP)
        distance = jump_distance(instruction);
    if (kind == SW_REFERENCE_CALL && (is(instruction, BL) || is(instruction, B)))
        distance = SIZE * signed_field(instruction, 0, 26);
    if (distance)
        return code->address + position + (uint64_t)distance;
    uint64_t offset = field(instruction, 10, 12);
    if (kind == SW_REFERENCE_LOAD && is(instruction, LDR_X))
        offset *= sizeof(uint64_t);
    else if (kind == SW_REFERENCE_STORE && is(instruction, STR_W))
        offset *= sizeof(uint32_t);
    else if (kind != SW_REFERENCE_ADDRESS || !is(instruction, ADD))
        return 0;
    uint64_t base = address_in(code, position, field(instruction, 5, 5));
    return base ? base + offset : 0;
}

bool sw_machine_next_reference(const struct sw_machine_code *code, size_t *position,
                               enum sw_reference_kind kind, uint64_t *target)
{
    *position += -(code->address + *position) % SIZE;
    for (; *position < code->bytes.size; *position += SIZE) {
        uint64_t found = reference_at(code, *position, kind);
        if (found) {
            *target = found;
            return true;
        }
    }
    return false;
}

uint64_t sw_machine_stub_slot(const struct sw_machine_code *code)
{
    enum {
        X16 = 16,
        X17 = 17
    };
    size_t start = is(instruction_at(code->bytes, 0), HINT) ? SIZE : 0;
    uint32_t first = instruction_at(code->bytes, start);
    if (!is(first, ADRP) || field(first, 0, 5) != X16 ||
        field(instruction_at(code->bytes, start + SIZE), 0, 5) != X17)
        return 0;
    return reference_at(code, start + SIZE, SW_REFERENCE_LOAD);
}

/* Compilers differ in whether locals lie above the frame record or below it. */
struct sw_frame_shape sw_machine_frame_shape(struct sw_bytes function)
{
    (void)function;
    return (struct sw_frame_shape){0};
}

/* No epilogue is needed here: a frame record or the link register has the return address. */
size_t sw_machine_next_epilogue(struct sw_bytes code, struct sw_epilogue *epilogue)
{
    (void)code;
    *epilogue = (struct sw_epilogue){SW_REGISTER_SP, 0};
    return 0;
}

struct sw_unwind_row sw_machine_entry_row(void)
{
    return (struct sw_unwind_row){
        .cfa_rule = SW_CFA_OFFSET,
        .cfa_register = SW_REGISTER_SP,
        .computed = 1 << SW_REGISTER_PC,
        .base[SW_REGISTER_PC] = SW_REGISTER_LR,
    };
}

static void save(struct sw_unwind_row *row, uint32_t number, int64_t above_sp)
{
    unsigned index = number == X30 ? SW_REGISTER_PC : SW_REGISTER_X19 + number - X19;
    if (number < X19 || number > X30 || row->saved >> index & 1)
        return;
    row->saved |= 1 << index;
    row->computed &= ~row->saved;
    row->base[index] = SW_BASE_CFA;
    row->offset[index] = (int32_t)above_sp - row->cfa_offset;
}

/* Returns false for an instruction that is no part of a prologue. */
static bool follow(struct sw_unwind_row *row, uint32_t instruction)
{
    bool is_pair = is(instruction, STP_PUSH) || is(instruction, STP_AT_SP);
    int64_t offset = 8 * (is_pair ? signed_field(instruction, 15, 7) : field(instruction, 10, 12));
    if (is(instruction, STP_PUSH) || is(instruction, STR_PUSH)) {
        row->cfa_offset -= (int32_t)(is_pair ? offset : signed_field(instruction, 12, 9));
        offset = 0;
    } else if (is(instruction, SUB_SP)) {
        row->cfa_offset += (int32_t)constant(instruction);
        return true;
    } else if (!is_pair && !is(instruction, STR_AT_SP)) {
        return is(instruction, HINT) ||
               (is(instruction, ADD) && field(instruction, 0, 10) == (SP << 5 | X29));
    }
    save(row, field(instruction, 0, 5), offset);
    if (is_pair)
        save(row, field(instruction, 10, 5), offset + 8);
    return true;
}

static struct sw_unwind_row by_frame_pointer(void)
{
    struct sw_unwind_row row = sw_machine_entry_row();
    row.cfa_register = SW_REGISTER_FP;
    row.cfa_offset = SW_FRAME_RECORD_SIZE;
    save(&row, X29, 0);
    save(&row, X30, 8);
    row.lost = ((1 << SW_CALLEE_SAVED_COUNT) - 1) & ~row.saved;
    return row;
}

size_t sw_generated_code_guess(struct sw_reader *code, uint64_t function_start, uint64_t pc,
                               bool after_call, struct sw_unwind_row rows[SW_GUESS_LIMIT])
{
    size_t count = 0;
    uint32_t next = 0;
    if (!after_call && sw_read(code, pc, &next, sizeof next) && is(next, RET))
        rows[count++] = sw_machine_entry_row();
    uint32_t prologue[SW_PROLOGUE_LIMIT / SIZE];
    size_t size = SW_MIN(pc - function_start, sizeof prologue);
    if (function_start && (!size || sw_read(code, function_start, prologue, size))) {
        rows[count] = sw_machine_entry_row();
        for (size_t i = 0; i < size / SIZE && follow(&rows[count], prologue[i]);)
            i++;
        count++;
    }
    rows[count++] = by_frame_pointer();
    if (!after_call)
        rows[count++] = sw_machine_entry_row();
    return count;
}

#endif
