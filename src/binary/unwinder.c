#include "binary/unwinder.h"

#include "binary/binary_private.h"
#include "binary/recovery.h"

/* Callers are mostly in their callee's binary, which spares the search. */
static const struct sw_module *module_at(struct sw_unwinder *unwinder, const struct sw_module *last,
                                         uint64_t address)
{
    if (last && sw_range_holds(last->binary->code, address - last->bias))
        return last;
    return unwinder->find_module(unwinder->context, address);
}

/* A signal frame on a stack of its own must not claim all that lies between the two stacks. */
static uint64_t signal_frame_end(const struct sw_unwinder *unwinder, uint64_t sp, uint64_t cfa)
{
    for (size_t i = 0; i < unwinder->copy_count; i++) {
        const struct sw_stack_copy *copy = &unwinder->copies[i];
        if (sp - copy->address < copy->size && cfa > sp && cfa - copy->address <= copy->size)
            return cfa;
    }
    return sp + SW_WORD_SIZE;
}

static enum sw_step leave(struct sw_unwinder *unwinder, const struct sw_unwind_entry *entry,
                          struct sw_native_frame *frame, struct sw_registers *caller)
{
    struct sw_stack_copies copies = {unwinder->copies, unwinder->copy_count};
    enum sw_step step = sw_unwind_step(&entry->row, copies, &frame->registers, caller, &frame->cfa);
    if (step == SW_STEP_NEEDS_REGISTER ||
        (step == SW_STEP_FAILED && entry->row.cfa_rule == SW_CFA_NONE))
        return sw_recover_caller(unwinder, entry, frame, caller) ? SW_STEP_DONE : SW_STEP_FAILED;
    if (entry->row.is_signal_frame && frame->cfa)
        frame->cfa = signal_frame_end(unwinder, frame->registers.value[SW_REGISTER_SP], frame->cfa);
    return step;
}

/* A call through a null pointer faults as if at the start of a function. */
static bool leave_wild_call(struct sw_unwinder *unwinder, struct sw_native_frame *frame)
{
    enum {
        LOWEST_MAPPING = 65536
    };
    if (frame->address >= LOWEST_MAPPING)
        return false;
    struct sw_unwind_row row = sw_machine_entry_row();
    struct sw_stack_copies copies = {unwinder->copies, unwinder->copy_count};
    uint64_t cfa;
    if (sw_unwind_step(&row, copies, &frame->registers, &frame[1].registers, &cfa) !=
            SW_STEP_DONE ||
        !sw_unwind_is_return_address(unwinder, frame[1].registers.value[SW_REGISTER_PC]))
        return false;
    frame->cfa = cfa;
    return true;
}

bool sw_unwind_return_through(struct sw_unwinder *unwinder, uint64_t slot,
                              struct sw_registers *caller)
{
    struct sw_stack_copies copies = {unwinder->copies, unwinder->copy_count};
    *caller =
        (struct sw_registers){.value[SW_REGISTER_SP] = slot + SW_WORD_SIZE, .known = SW_SP_AND_PC};
    uint64_t *pc = &caller->value[SW_REGISTER_PC];
    if (!sw_stack_word(copies, slot, pc))
        return false;
    *pc &= SW_CODE_ADDRESS_MASK;
    uint64_t fp;
    const struct sw_module *module =
        SW_LINK_REGISTER_BIT ? unwinder->find_module(unwinder->context, *pc - 1) : NULL;
    if (!module || !sw_stack_word(copies, slot - SW_WORD_SIZE, &fp))
        return true;
    /* Locals may lie above a frame record, so only the caller's own record tells where its sp is.
     */
    const struct sw_unwind_row *row =
        &sw_unwind_table_at(&module->binary->table, *pc - 1 - module->bias)->row;
    uint64_t sp = fp - (uint64_t)row->offset[SW_REGISTER_FP] - (uint64_t)row->cfa_offset;
    if (row->saved >> SW_REGISTER_FP & 1 && sp > slot) {
        caller->value[SW_REGISTER_FP] = fp;
        caller->known |= 1 << SW_REGISTER_FP;
        if (row->cfa_register == SW_REGISTER_SP)
            caller->value[SW_REGISTER_SP] = sp;
    }
    return true;
}

static enum sw_unwind_end end_after(enum sw_step step, const struct sw_unwind_row *row,
                                    bool after_call)
{
    /* A zero for a return address ends a stack too, but rules that were written by hand are often
     * false between calls, as in libffi's epilogue on aarch64. */
    if (step == SW_STEP_OUTERMOST && (after_call || row->is_outermost))
        return SW_UNWIND_COMPLETE;
    return step == SW_STEP_OFF_COPY ? SW_UNWIND_OFF_COPY : SW_UNWIND_LOST;
}

enum sw_unwind_end sw_unwind(struct sw_unwinder *unwinder, const struct sw_registers *registers,
                             bool after_call)
{
    if ((registers->known & SW_SP_AND_PC) != SW_SP_AND_PC)
        return SW_UNWIND_LOST;
    if (unwinder->count >= unwinder->capacity)
        return SW_UNWIND_FULL;
    const struct sw_module *module = NULL;
    unwinder->frames[unwinder->count].registers = *registers;
    for (;;) {
        struct sw_native_frame *frame = &unwinder->frames[unwinder->count++];
        frame->address = frame->registers.value[SW_REGISTER_PC] - after_call;
        frame->module = module = module_at(unwinder, module, frame->address);
        frame->cfa = frame->function_start = 0;
        if (!module && !after_call && unwinder->count < unwinder->capacity &&
            leave_wild_call(unwinder, frame)) {
            after_call = true;
            continue;
        }
        const struct sw_unwind_entry *entry =
            module ? sw_unwind_table_at(&module->binary->table, frame->address - module->bias)
                   : NULL;
        if ((!entry || !entry->is_described) && unwinder->leave_generated &&
            unwinder->count < unwinder->capacity &&
            unwinder->leave_generated(unwinder, frame, &frame[1].registers)) {
            after_call = true;
            continue;
        }
        if (!entry)
            return SW_UNWIND_LOST;
        if (entry->is_described)
            frame->function_start = entry->function.start + module->bias;
        if (entry->row.is_signal_frame) /* entered by a return to its start, not by a call */
            frame->address = frame->registers.value[SW_REGISTER_PC];
        bool is_full = unwinder->count == unwinder->capacity;
        struct sw_registers spare;
        enum sw_step step = leave(unwinder, entry, frame, is_full ? &spare : &frame[1].registers);
        if (step != SW_STEP_DONE)
            return end_after(step, &entry->row, after_call);
        if (is_full)
            return SW_UNWIND_FULL;
        after_call = !entry->row.is_signal_frame;
    }
}
