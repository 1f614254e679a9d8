#include "walk/unwind_step.h"

static enum sw_step find_cfa(const struct sw_unwind_row *row, struct sw_stack_copies copies,
                             const struct sw_registers *frame, uint64_t *cfa)
{
    if (row->cfa_rule == SW_CFA_NONE)
        return SW_STEP_FAILED;
    if (!(frame->known >> row->cfa_register & 1))
        return SW_STEP_NEEDS_REGISTER;
    uint64_t value = frame->value[row->cfa_register] + (uint64_t)row->cfa_offset;
    if (row->cfa_rule == SW_CFA_INDIRECT) {
        if (!sw_stack_word(copies, value, &value))
            return SW_STEP_OFF_COPY;
        value += (uint64_t)row->cfa_addend;
    }
    /* Every walk ends because frames rise. Only a signal may come from another stack, and only the
     * newest frame, whose return address is in a register that does not last, may be empty. */
    bool may_be_empty = row->computed >> SW_REGISTER_PC & 1 &&
                        row->base[SW_REGISTER_PC] > SW_REGISTER_PC &&
                        row->base[SW_REGISTER_PC] != SW_BASE_CFA;
    if (value + may_be_empty <= frame->value[SW_REGISTER_SP] && !row->is_signal_frame)
        return SW_STEP_FAILED;
    *cfa = value;
    return SW_STEP_DONE;
}

/* Kept out of line, so that the usual step needs few registers. */
__attribute__((noinline)) static enum sw_step
step_by_rules(const struct sw_unwind_row *row, struct sw_stack_copies copies,
              const struct sw_registers *frame, struct sw_registers *caller, uint64_t *cfa)
{
    *cfa = 0;
    enum sw_step step = find_cfa(row, copies, frame, cfa);
    if (row->is_outermost)
        return SW_STEP_OUTERMOST;
    if (step != SW_STEP_DONE)
        return step;
    *caller = *frame;
    caller->value[SW_REGISTER_SP] = *cfa;
    caller->known = (frame->known & SW_LASTING_REGISTERS) | row->saved | row->computed;
    caller->known &= ~(uint32_t)row->lost;
    for (unsigned left = row->saved | row->computed; left; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctz(left), bit = 1U << index, base = row->base[index];
        if (base != SW_BASE_CFA && !(frame->known >> base & 1)) {
            if (index == SW_REGISTER_PC)
                return SW_STEP_NEEDS_REGISTER;
            caller->known &= ~bit;
            continue;
        }
        uint64_t place =
            (base == SW_BASE_CFA ? *cfa : frame->value[base]) + (uint64_t)row->offset[index];
        if (row->computed & bit) {
            caller->value[index] = place;
        } else if (!sw_stack_word(copies, place, &caller->value[index])) {
            if (index == SW_REGISTER_PC)
                return SW_STEP_OFF_COPY;
            caller->known &= ~bit;
        }
    }
    if ((caller->known & SW_SP_AND_PC) != SW_SP_AND_PC)
        return SW_STEP_FAILED;
    caller->value[SW_REGISTER_PC] &= SW_CODE_ADDRESS_MASK;
    return caller->value[SW_REGISTER_PC] || row->is_signal_frame ? SW_STEP_DONE : SW_STEP_OUTERMOST;
}

enum sw_step sw_unwind_step(const struct sw_unwind_row *row, struct sw_stack_copies copies,
                            const struct sw_registers *frame, struct sw_registers *caller,
                            uint64_t *cfa)
{
    if (!row->pushed_size || !copies.count || !(frame->known >> row->cfa_register & 1))
        return step_by_rules(row, copies, frame, caller, cfa);
    uint64_t top = frame->value[row->cfa_register] + (uint64_t)row->cfa_offset;
    uint64_t end = top - copies.items->address;
    if (top <= frame->value[SW_REGISTER_SP] || end > copies.items->size || end < row->pushed_size)
        return step_by_rules(row, copies, frame, caller, cfa);
    const uint8_t *bytes = copies.items->bytes + end;
    const unsigned saved = row->saved;
#pragma GCC unroll 12
    for (int index = 0; index < SW_CALLEE_SAVED_COUNT; index++)
        caller->value[index] =
            saved >> index & 1 ? sw_load_word(bytes + row->offset[index], 0) : frame->value[index];
    uint64_t pc = sw_load_word(bytes + row->offset[SW_REGISTER_PC], 0) & SW_CODE_ADDRESS_MASK;
    caller->value[SW_REGISTER_PC] = pc;
    caller->known = (frame->known | saved | SW_SP_AND_PC) & SW_LASTING_REGISTERS;
    caller->value[SW_REGISTER_SP] = *cfa = top;
    return pc ? SW_STEP_DONE : SW_STEP_OUTERMOST;
}
