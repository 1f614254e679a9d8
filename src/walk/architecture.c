#include "walk/architecture.h"

#include <stddef.h>
#include <ucontext.h>

#define NUMBER(name, number, ...) number,
const uint8_t sw_dwarf_register_numbers[SW_REGISTER_COUNT] = {SW_REGISTER_TABLE(NUMBER)};

struct sw_unwind_row sw_machine_signal_row(void)
{
#define OFFSET(name, number, saved, ...)                                                           \
    SW_SIGNAL_CONTEXT_OFFSET + offsetof(ucontext_t, uc_mcontext.saved),
    struct sw_unwind_row row = {
        .cfa_rule = SW_CFA_INDIRECT,
        .cfa_register = SW_REGISTER_SP,
        .saved = SW_ALL_REGISTERS,
        .is_signal_frame = true,
        .offset = {SW_REGISTER_TABLE(OFFSET)},
    };
    row.cfa_offset = row.offset[SW_REGISTER_SP];
    for (size_t i = 0; i < SW_REGISTER_COUNT; i++)
        row.base[i] = SW_REGISTER_SP;
    return row;
}
