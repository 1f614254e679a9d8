#include "tap/main_loop.h"

#include "base/alloc.h"
#include "tap/atlas.h"
#include "walk/generated_code.h"

enum {
    DEPTH_LIMIT = 1 << 17, /* frames rise, except over a signal's */
    CHECKED_COUNT = 8,
    MARK_PIECE = 32,
};

struct walk {
    struct sw_registry *registry;
    const struct sw_atlas *atlas;
    struct sw_reader *reader;
    struct sw_stack_copy copy;
    const struct sw_chart *checked[CHECKED_COUNT];
    size_t checked_count;
};

struct frame {
    struct sw_registers registers;
    bool after_call;
    bool is_code;
    const struct sw_unwind_row *row; /* NULL where there is no rule */
    uint64_t function;
};

static bool is_loaded(struct walk *walk, const struct sw_chart *chart)
{
    for (size_t i = 0; i < CHECKED_COUNT; i++)
        if (walk->checked[i] == chart)
            return true;
    for (size_t done = 0; done < chart->mark_size; done += MARK_PIECE) {
        uint8_t piece[MARK_PIECE];
        size_t size = SW_MIN(chart->mark_size - done, MARK_PIECE);
        if (!sw_read(walk->reader, chart->mark_address + done, piece, size))
            return false;
        for (size_t i = 0; i < size; i++)
            if (piece[i] != chart->mark[done + i])
                return false;
    }
    walk->checked[walk->checked_count++ % CHECKED_COUNT] = chart;
    return true;
}

static void locate(struct walk *walk, struct frame *frame)
{
    uint64_t address = frame->registers.value[SW_REGISTER_PC] - frame->after_call;
    const struct sw_chart *chart = sw_atlas_chart(walk->atlas, address);
    frame->is_code = chart && is_loaded(walk, chart);
    const struct sw_chart_stretch *stretch =
        frame->is_code ? sw_chart_stretch(chart, address) : NULL;
    const struct sw_unwind_row *row = stretch ? &chart->rows[stretch->row] : NULL;
    frame->row = row && (row->cfa_rule != SW_CFA_NONE || row->is_outermost) ? row : NULL;
    frame->function = frame->row ? chart->start + stretch->function_offset : 0;
}

/* Changes `frame` only if that is done. */
static enum sw_step step_by(struct walk *walk, const struct sw_unwind_row *row, struct frame *frame)
{
    struct sw_registers caller;
    uint64_t cfa;
    enum sw_step step = sw_unwind_step(row, (struct sw_stack_copies){&walk->copy, 1},
                                       &frame->registers, &caller, &cfa);
    if (step == SW_STEP_DONE) {
        frame->registers = caller;
        frame->after_call = !row->is_signal_frame;
        locate(walk, frame);
    }
    return step;
}

/* Takes the first guess that leads to code. Out of line, since few stacks need its locals. */
__attribute__((noinline)) static enum sw_step guess(struct walk *walk, struct frame *frame)
{
    struct sw_unwind_row rows[SW_GUESS_LIMIT];
    size_t count = sw_generated_code_guess(walk->reader, 0, frame->registers.value[SW_REGISTER_PC],
                                           frame->after_call, rows);
    for (size_t i = 0; i < count; i++) {
        struct frame caller = *frame;
        if (step_by(walk, &rows[i], &caller) == SW_STEP_DONE && caller.is_code) {
            *frame = caller;
            return SW_STEP_DONE;
        }
    }
    return SW_STEP_FAILED;
}

static enum sw_step leave(struct walk *walk, struct frame *frame)
{
    if (frame->row)
        return step_by(walk, frame->row, frame);
    enum sw_step step = frame->is_code ? guess(walk, frame) : SW_STEP_FAILED;
    if (step == SW_STEP_FAILED)
        walk->registry->atlas_is_stale = true;
    return step;
}

/* A wrong guess could lead to a frame that has returned, and the callback to freed memory. */
static bool leads_out(struct walk *walk, struct frame frame)
{
    enum sw_step step = SW_STEP_DONE;
    for (size_t depth = 0; depth < DEPTH_LIMIT; depth++) {
        step = leave(walk, &frame);
        if (step != SW_STEP_DONE)
            break;
    }
    return step == SW_STEP_OUTERMOST && frame.row->is_outermost;
}

static bool add_frame(struct stackweave_vm_stack *stack, const struct sw_vm_hook *hook,
                      uint64_t argument, uint64_t sp)
{
    uint64_t function =
        hook->identify ? hook->identify((void *)(uintptr_t)argument, hook->data) : argument;
    return !function || sw_listing_add(stack, function, 0, sp);
}

void sw_main_loop_list(struct stackweave_vm_stack *stack, const struct sw_vm_hook *hook)
{
    const struct sw_cell *head = stack->work->head;
    struct walk walk = {
        stack->registry,
        stack->registry->atlas,
        &stack->work->reader,
        .copy = {head->stack_addresses[0], stack->work->cell + SW_CELL_STACK_OFFSET,
                 head->stack_sizes[0]},
    };
    struct frame frame = {.registers = head->registers};
    locate(&walk, &frame);
    bool is_proved = false;
    for (size_t depth = 0; depth < DEPTH_LIMIT; depth++) {
        if (!frame.row && !is_proved && !(is_proved = leads_out(&walk, frame)))
            break;
        uint64_t sp = frame.registers.value[SW_REGISTER_SP];
        uint64_t word;
        if (frame.function == hook->loop && frame.after_call &&
            sw_stack_word((struct sw_stack_copies){&walk.copy, 1}, sp + hook->sp_offset, &word) &&
            !add_frame(stack, hook, word, sp))
            break;
        if (leave(&walk, &frame) != SW_STEP_DONE)
            break;
    }
}
