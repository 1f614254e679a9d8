#include "binary/unwind_row.h"

#include "base/alloc.h"
#include "walk/architecture.h"

#include <dwarf.h>

enum {
    NO_BASE = SW_BASE_CFA + 1,
    STACK_LIMIT = 8,
};

/* What an expression comes to while the registers are unknown: base + offset, or, if `is_loaded`,
 * the word there + addend. */
struct term {
    unsigned base;
    bool is_loaded;
    uint64_t offset, addend;
};

struct evaluation {
    struct term stack[STACK_LIMIT];
    size_t depth;
    uint64_t pc;
    bool is_value; /* the result is the register's value, not its address */
};

static bool push(struct evaluation *evaluation, unsigned base, uint64_t offset)
{
    if (evaluation->depth == STACK_LIMIT)
        return false;
    evaluation->stack[evaluation->depth++] = (struct term){.base = base, .offset = offset};
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    /* A PLT's rule tests the low bits of pc, which loading leaves as they are. */
    if (number == sw_dwarf_register_numbers[SW_REGISTER_PC])
        return push(evaluation, NO_BASE, evaluation->pc + offset);
    for (unsigned index = 0; index < SW_REGISTER_COUNT; index++)
        if (sw_dwarf_register_numbers[index] == number)
            return push(evaluation, index, offset);
    return false;
}

static bool combine(struct evaluation *evaluation, uint8_t operation)
{
    if (evaluation->depth < 2)
        return false;
    struct term right = evaluation->stack[--evaluation->depth];
    struct term *left = &evaluation->stack[evaluation->depth - 1];
    if (right.base != NO_BASE)
        return false;
    if (operation == DW_OP_plus || operation == DW_OP_minus) {
        *(left->is_loaded ? &left->addend : &left->offset) +=
            operation == DW_OP_plus ? right.offset : -right.offset;
        return true;
    }
    if (left->base != NO_BASE)
        return false;
    if (operation == DW_OP_and)
        left->offset &= right.offset;
    else if (operation == DW_OP_ge)
        left->offset = left->offset >= right.offset;
    else if (operation == DW_OP_shl && right.offset < 64)
        left->offset <<= right.offset;
    else
        return false;
    return true;
}

static bool load(struct evaluation *evaluation)
{
    if (!evaluation->depth)
        return false;
    struct term *top = &evaluation->stack[evaluation->depth - 1];
    if (top->is_loaded || top->base == NO_BASE)
        return false;
    top->is_loaded = true;
    return true;
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(evaluation, NO_BASE, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(evaluation, NO_BASE, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(evaluation, atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(evaluation, operation->number, operation->number2);
    case DW_OP_regx:
        evaluation->is_value = true;
        return push_register(evaluation, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(evaluation, SW_BASE_CFA, 0);
    case DW_OP_plus_uconst:
        return push(evaluation, NO_BASE, operation->number) && combine(evaluation, DW_OP_plus);
    case DW_OP_deref:
        return load(evaluation);
    case DW_OP_stack_value:
        evaluation->is_value = true;
        return true;
    default:
        return combine(evaluation, atom);
    }
}

static bool fits(uint64_t number)
{
    return (int64_t)number == (int32_t)number;
}

/* Returns NULL unless a row can hold the result. */
static const struct term *evaluate(struct evaluation *evaluation, const Dwarf_Op *operations,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!apply(evaluation, &operations[i]))
            return NULL;
    if (!evaluation->depth)
        return NULL;
    const struct term *result = &evaluation->stack[evaluation->depth - 1];
    return result->base != NO_BASE && fits(result->offset) && fits(result->addend) ? result : NULL;
}

static void build_cfa(struct sw_unwind_row *row, Dwarf_Frame *frame, uint64_t address)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0)
        return;
    struct evaluation evaluation = {.pc = address};
    const struct term *term = evaluate(&evaluation, operations, count);
    if (!term || term->base == SW_BASE_CFA)
        return;
    row->cfa_rule = term->is_loaded ? SW_CFA_INDIRECT : SW_CFA_OFFSET;
    row->cfa_register = (uint8_t)term->base;
    row->cfa_offset = (int32_t)term->offset;
    row->cfa_addend = (int32_t)term->addend;
}

static void build_register(struct sw_unwind_row *row, Dwarf_Frame *frame, uint64_t address,
                           unsigned index, int column)
{
    Dwarf_Op storage[3], *operations;
    size_t count;
    sw_register_mask bit = (sw_register_mask)(1U << index);
    if (dwarf_frame_register(frame, column, storage, &operations, &count) != 0) {
        row->lost |= bit;
        return;
    }
    /* libdw calls some untouched registers undefined, so only pc's absence means anything. */
    if (!count && !operations && index == SW_REGISTER_PC && SW_LINK_REGISTER_BIT) {
        row->computed |= bit;
        row->base[index] = sw_machine_entry_row().base[index];
        return;
    }
    if (!count) {
        row->is_outermost |= index == SW_REGISTER_PC;
        return;
    }
    struct evaluation evaluation = {.pc = address};
    const struct term *term = evaluate(&evaluation, operations, count);
    if (!term || (term->is_loaded && (!evaluation.is_value || term->addend))) {
        row->lost |= bit;
        return;
    }
    bool is_computed = evaluation.is_value && !term->is_loaded;
    if (index == SW_REGISTER_SP && is_computed && term->base == SW_BASE_CFA && !term->offset)
        return;
    /* GCC leaves a realigned frame's rules in force after its epilogue has restored them all. */
    if (!is_computed && term->base == SW_REGISTER_FP && row->cfa_register == SW_REGISTER_SP)
        return;
    *(is_computed ? &row->computed : &row->saved) |= bit;
    row->base[index] = (uint8_t)term->base;
    row->offset[index] = (int32_t)term->offset;
}

static uint8_t pushed_size(const struct sw_unwind_row *row)
{
    if (row->cfa_rule != SW_CFA_OFFSET || row->computed || row->lost || row->is_signal_frame ||
        (row->saved & SW_SP_AND_PC) != 1 << SW_REGISTER_PC)
        return 0;
    int32_t lowest = 0;
    for (unsigned index = 0; index < SW_REGISTER_COUNT; index++) {
        if (!(row->saved >> index & 1))
            continue;
        if (row->base[index] != SW_BASE_CFA || row->offset[index] > -SW_WORD_SIZE)
            return 0;
        lowest = SW_MIN(lowest, row->offset[index]);
    }
    return lowest < -UINT8_MAX ? 0 : (uint8_t)-lowest;
}

void sw_unwind_row_build(struct sw_unwind_row *row, Dwarf_Frame *frame, uint64_t address)
{
    int return_column = dwarf_frame_info(frame, NULL, NULL, &row->is_signal_frame);
    build_cfa(row, frame, address);
    for (unsigned index = 0; index < SW_REGISTER_COUNT; index++)
        if (SW_LASTING_REGISTERS >> index & 1 || row->is_signal_frame)
            build_register(row, frame, address, index,
                           index == SW_REGISTER_PC ? return_column
                                                   : sw_dwarf_register_numbers[index]);
    row->pushed_size = pushed_size(row);
}
