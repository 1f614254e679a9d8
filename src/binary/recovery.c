#include "binary/recovery.h"

#include "binary/binary_private.h"
#include "binary/call_site.h"

enum {
    WORD = SW_WORD_SIZE,
    SCAN_LIMIT = 256 << 10, /* bytes of stack searched for one return address */
    NEAR_LIMIT = 16 * WORD, /* what pushed arguments or registers may add to a frame */
    PUSHES_LIMIT = SW_REGISTER_COUNT * WORD,
    FRAME_SIZE_LIMIT = 1 << 20,  /* a larger frame that leaves the copy is taken for garbage */
    CODE_SEARCH_LIMIT = 1 << 20, /* bytes of code searched for a prologue or an epilogue */
    EPILOGUE_COUNT_LIMIT = 1024,
    RECORD_LIMIT = 512, /* bytes of stack below a frame record */
    TRIAL_DEPTH = 12,
};

struct search {
    struct sw_unwinder *unwinder;
    struct sw_stack_copies copies;
    const struct sw_unwind_entry *entry;
    const struct sw_native_frame *frame;
    bool follows_row; /* the row is good, and lacks only the register that holds the CFA */
};

struct candidate {
    struct sw_registers own, caller;
    uint64_t cfa;
    enum sw_call_verdict verdict;
    bool repeats_function; /* the same function is among its nearest callers */
};

static bool is_same_function(const struct search *search, const struct sw_module *module,
                             const struct sw_unwind_entry *entry)
{
    return module->binary == search->frame->module->binary &&
           entry->function.start == search->entry->function.start;
}

/* Unwinds a little further, and fails at the first sign that the chain is not a real one. */
static bool survives_trial(const struct search *search, struct candidate *candidate)
{
    struct sw_registers frame = candidate->caller, caller;
    for (int depth = 0; depth < TRIAL_DEPTH; depth++, frame = caller) {
        uint64_t pc = frame.value[SW_REGISTER_PC], cfa;
        const struct sw_module *module =
            search->unwinder->find_module(search->unwinder->context, pc - 1);
        if (!module)
            return depth > 2; /* generated code may be a real caller, but garbage is likelier */
        const struct sw_unwind_entry *entry =
            sw_unwind_table_at(&module->binary->table, pc - 1 - module->bias);
        if (entry->row.is_signal_frame || entry->row.is_outermost)
            return true;
        if (!sw_unwind_is_return_address(search->unwinder, pc))
            return false;
        candidate->repeats_function |= is_same_function(search, module, entry);
        enum sw_step step = sw_unwind_step(&entry->row, search->copies, &frame, &caller, &cfa);
        if (step == SW_STEP_OFF_COPY)
            return cfa - frame.value[SW_REGISTER_SP] < FRAME_SIZE_LIMIT;
        if (step != SW_STEP_DONE)
            return step == SW_STEP_NEEDS_REGISTER || entry->row.cfa_rule == SW_CFA_NONE;
    }
    return true;
}

/* From the return address up to the CFA. */
static uint64_t return_depth(const struct sw_unwind_row *row)
{
    return SW_LINK_REGISTER_BIT ? -(uint64_t)row->offset[SW_REGISTER_PC] : WORD;
}

/* Works out the registers, supposing that the frame's return address is the one at `slot`. */
static bool suppose(const struct search *search, uint64_t slot, uint64_t pc,
                    struct candidate *candidate)
{
    const struct sw_unwind_row *row = &search->entry->row;
    candidate->own = search->frame->registers;
    candidate->cfa = slot + return_depth(row);
    if (!search->follows_row) {
        bool is_read = sw_unwind_return_through(search->unwinder, slot, &candidate->caller);
        candidate->cfa = candidate->caller.value[SW_REGISTER_SP];
        return is_read;
    }
    /* A realigned frame keeps a copy of the return address in its frame record. */
    int64_t distance = row->cfa_rule == SW_CFA_INDIRECT ? SW_FRAME_RECORD_SIZE : row->cfa_offset;
    candidate->own.value[row->cfa_register] = candidate->cfa - (uint64_t)distance;
    candidate->own.known |= 1U << row->cfa_register;
    return sw_unwind_step(row, search->copies, &candidate->own, &candidate->caller,
                          &candidate->cfa) == SW_STEP_DONE &&
           candidate->caller.value[SW_REGISTER_PC] == pc;
}

static bool try_slot(const struct search *search, uint64_t slot, enum sw_call_verdict least,
                     struct candidate *candidate)
{
    uint64_t pc;
    if (slot < search->frame->registers.value[SW_REGISTER_SP] ||
        !sw_stack_word(search->copies, slot, &pc))
        return false;
    pc &= SW_CODE_ADDRESS_MASK;
    candidate->verdict =
        sw_call_site_judge(search->unwinder, pc, search->frame->module, search->entry);
    candidate->repeats_function = false;
    return candidate->verdict >= least && suppose(search, slot, pc, candidate) &&
           survives_trial(search, candidate);
}

static bool scan(const struct search *search, uint64_t from, uint64_t size,
                 enum sw_call_verdict least, struct candidate *candidate)
{
    uint64_t word;
    for (uint64_t at = 0; at < size && sw_stack_word(search->copies, from + at, &word); at += WORD)
        if (try_slot(search, from + at, least, candidate))
            return true;
    return false;
}

static struct sw_bytes code_between(const struct sw_binary *binary, uint64_t start, uint64_t end)
{
    struct sw_bytes code = sw_elf_bytes_from(&binary->file, start);
    code.size = SW_MIN(code.size, SW_MIN(end - start, CODE_SEARCH_LIMIT));
    return code;
}

static struct sw_frame_shape frame_shape(struct sw_binary *binary, struct sw_address_range function)
{
    uint64_t packed = sw_map_get(&binary->frame_shapes, function.start);
    if (!packed) {
        struct sw_frame_shape shape =
            sw_machine_frame_shape(code_between(binary, function.start, function.end));
        packed = (uint64_t)shape.locals_size << 2 | (uint64_t)shape.is_fixed << 1 | 1;
        sw_map_put(&binary->frame_shapes, function.start, packed);
    }
    return (struct sw_frame_shape){(uint32_t)(packed >> 2), packed >> 1 & 1};
}

/* From the lowest saved register up to the CFA. */
static uint64_t saved_size(const struct sw_unwind_row *row)
{
    int64_t lowest = -WORD;
    for (int index = 0; index < SW_REGISTER_COUNT; index++)
        if (row->saved >> index & 1 && row->base[index] == SW_BASE_CFA)
            lowest = SW_MIN(lowest, row->offset[index]);
    return (uint64_t)-lowest;
}

/* At a call or a system call the frame is whole; elsewhere it may be half built or half gone. */
static bool is_whole(const struct search *search)
{
    const struct sw_native_frame *frame = search->frame;
    if (frame->address != frame->registers.value[SW_REGISTER_PC])
        return true;
    const size_t size = sizeof SW_SYSTEM_CALL_CODE - 1;
    const uint8_t *code =
        sw_binary_bytes(frame->module->binary, frame->address - frame->module->bias - size, size);
    return code && memcmp(code, SW_SYSTEM_CALL_CODE, size) == 0;
}

static bool find_with_row(const struct search *search, struct candidate *candidate)
{
    const struct sw_native_frame *frame = search->frame;
    uint64_t sp = frame->registers.value[SW_REGISTER_SP];
    struct sw_frame_shape shape = frame_shape(frame->module->binary, search->entry->function);
    /* Calls are made with sp aligned, by a spare push if need be. */
    uint64_t size = shape.locals_size + saved_size(&search->entry->row);
    if (frame->address != frame->registers.value[SW_REGISTER_PC])
        size += -size % SW_STACK_ALIGNMENT;
    /* Starting above the fixed locals passes over whatever stale frames lie in them. */
    uint64_t slot = sp + size - return_depth(&search->entry->row);
    if (!is_whole(search) && !try_slot(search, slot, SW_CALL_PROVED, candidate) &&
        scan(search, sp, PUSHES_LIMIT, SW_CALL_UNLIKELY, candidate))
        return candidate->verdict == SW_CALL_PROVED || candidate->cfa == sp + size;
    if (shape.is_fixed && (try_slot(search, slot, SW_CALL_POSSIBLE, candidate) ||
                           scan(search, slot, NEAR_LIMIT, SW_CALL_PROVED, candidate) ||
                           try_slot(search, slot, SW_CALL_UNLIKELY, candidate)))
        return true;
    /* Space from alloca may hold this function's own earlier callees. Their chain leads back to
     * it and looks just like recursion, so nothing tells which of the two it is. */
    return scan(search, slot, SCAN_LIMIT, SW_CALL_POSSIBLE, candidate) &&
           (candidate->verdict == SW_CALL_PROVED || !candidate->repeats_function);
}

/* Returns an offset of 0 if the code has no epilogue ahead. */
static struct sw_epilogue next_epilogue(struct sw_binary *binary, uint64_t address, uint64_t end)
{
    SW_VECTOR_EACH (known, &binary->epilogues)
        if (sw_range_holds(known->range, address))
            return known->epilogue;
    struct sw_epilogue epilogue = {.base = SW_REGISTER_SP};
    struct sw_bytes code = code_between(binary, address, end);
    size_t length = sw_machine_next_epilogue(code, &epilogue);
    if (binary->epilogues.count == EPILOGUE_COUNT_LIMIT)
        binary->epilogues.count = 0;
    SW_VECTOR_PUSH(&binary->epilogues,
                   {{address, address + (length ? length : code.size)}, epilogue});
    return epilogue;
}

/* Supposes that the function has not touched its stack. */
static bool try_entry(const struct search *search, struct candidate *candidate)
{
    const struct sw_native_frame *frame = search->frame;
    if (!SW_LINK_REGISTER_BIT)
        return try_slot(search, frame->registers.value[SW_REGISTER_SP], SW_CALL_POSSIBLE,
                        candidate);
    struct sw_unwind_row row = sw_machine_entry_row();
    candidate->own = frame->registers;
    if (sw_unwind_step(&row, search->copies, &candidate->own, &candidate->caller,
                       &candidate->cfa) != SW_STEP_DONE)
        return false;
    /* After a call of its own, the link register points into the function itself. */
    uint64_t pc = candidate->caller.value[SW_REGISTER_PC];
    return !sw_range_holds(search->entry->function, pc - frame->module->bias) &&
           sw_unwind_is_return_address(search->unwinder, pc) && survives_trial(search, candidate);
}

/* Tries each call of the frame's function that is made by `middle`. */
static bool try_calls_in(const struct search *search, const struct sw_module *module,
                         uint64_t middle, uint64_t outer_pc, struct candidate *candidate)
{
    const struct sw_unwind_row *row = &search->entry->row;
    struct sw_machine_code code = sw_binary_code(module->binary, middle);
    uint64_t end = sw_binary_function(module->binary, middle).end;
    code.bytes = code_between(module->binary, middle, SW_MAX(middle, end));
    uint64_t target, cfa;
    for (size_t at = 0; sw_machine_next_reference(&code, &at, SW_REFERENCE_CALL, &target); at++) {
        uint64_t after = middle + at + SW_CALL_SIZE_LIMIT;
        struct sw_registers outer;
        candidate->own = search->frame->registers;
        candidate->own.value[row->base[SW_REGISTER_PC]] = after + module->bias;
        candidate->own.known |= SW_LINK_REGISTER_BIT;
        if (sw_call_site_judge(search->unwinder, after + module->bias, search->frame->module,
                               search->entry) == SW_CALL_PROVED &&
            sw_unwind_step(row, search->copies, &candidate->own, &candidate->caller,
                           &candidate->cfa) == SW_STEP_DONE &&
            sw_unwind_step(&sw_unwind_table_at(&module->binary->table, after - 1)->row,
                           search->copies, &candidate->caller, &outer, &cfa) == SW_STEP_DONE &&
            outer.value[SW_REGISTER_PC] == outer_pc)
            return survives_trial(search, candidate);
    }
    return false;
}

/* A sleeper's link register cannot be read. But its caller has saved a return address, and the call
 * before that names the caller. */
static bool find_through_caller(const struct search *search, struct candidate *candidate)
{
    uint64_t sp = search->frame->registers.value[SW_REGISTER_SP];
    uint64_t pc, middle;
    for (uint64_t at = 0; at < RECORD_LIMIT && sw_stack_word(search->copies, sp + at, &pc);
         at += WORD) {
        pc &= SW_CODE_ADDRESS_MASK;
        const struct sw_module *module =
            sw_call_site_callee(search->unwinder, pc, search->frame->module, &middle);
        if (module && try_calls_in(search, module, middle, pc, candidate))
            return true;
    }
    return false;
}

static bool find_without_row(const struct search *search, struct candidate *candidate)
{
    const struct sw_native_frame *frame = search->frame;
    const struct sw_registers *registers = &frame->registers;
    uint64_t sp = registers->value[SW_REGISTER_SP];
    if (try_entry(search, candidate))
        return true;
    struct sw_epilogue epilogue = next_epilogue(
        frame->module->binary, frame->address - frame->module->bias, search->entry->function.end);
    if (epilogue.offset && registers->known >> epilogue.base & 1 &&
        try_slot(search, registers->value[epilogue.base] + epilogue.offset, SW_CALL_UNLIKELY,
                 candidate))
        return true;
    return scan(search, sp, NEAR_LIMIT, SW_CALL_POSSIBLE, candidate) ||
           scan(search, sp, SCAN_LIMIT, SW_CALL_PROVED, candidate);
}

bool sw_recover_caller(struct sw_unwinder *unwinder, const struct sw_unwind_entry *entry,
                       struct sw_native_frame *frame, struct sw_registers *caller)
{
    struct search search = {
        .unwinder = unwinder,
        .copies = {unwinder->copies, unwinder->copy_count},
        .entry = entry,
        .frame = frame,
        .follows_row = entry->row.cfa_rule != SW_CFA_NONE,
    };
    struct candidate candidate;
    bool lacks_link = SW_LINK_REGISTER_BIT && entry->row.computed >> SW_REGISTER_PC & 1;
    if (!(!search.follows_row ? find_without_row
          : lacks_link        ? find_through_caller
                              : find_with_row)(&search, &candidate))
        return false;
    frame->registers = candidate.own;
    frame->cfa = candidate.cfa;
    *caller = candidate.caller;
    return true;
}
