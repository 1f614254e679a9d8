#include "capture/intake.h"

#include "capture/memory_watch.h"
#include "os/system_calls.h"

#include <string.h>

void sw_intake_open(struct sw_intake *intake, struct sw_session *session, bool native)
{
    *intake = (struct sw_intake){.session = session, .native = native};
    session->takes_c_frames = native;
    intake->stack_bytes = sw_alloc(SW_STACK_COPY_LIMIT + SW_OUTER_COPY_SIZE, 1);
    intake->sample.vm.frames = sw_alloc(SW_VM_DEPTH_LIMIT, sizeof(struct sw_vm_frame));
    intake->sample.vm.capacity = SW_VM_DEPTH_LIMIT;
}

void sw_intake_close(struct sw_intake *intake)
{
    free(intake->stack_bytes);
    free(intake->sample.vm.frames);
    sw_snapshot_free(&intake->snapshot);
    sw_weaver_free(&intake->weaver);
}

/* Returns how many ranges cover the stack from `bottom` up. */
static size_t plan_stack(const struct sw_intake *intake, const struct sw_thread *thread,
                         uint64_t bottom, struct sw_memory_range ranges[2])
{
    enum {
        FIRST_STACK_GUESS = 32 * 1024,
        LARGEST_STACK = 1 << 30,
    };
    uint64_t size = thread->stack_top - bottom;
    /* Far from its top, it is on another stack, such as a signal handler's. */
    bool elsewhere = !thread->stack_top || size > LARGEST_STACK;
    bool whole = !elsewhere && size <= SW_STACK_COPY_LIMIT + SW_OUTER_COPY_SIZE;
    if (!whole)
        size = elsewhere ? FIRST_STACK_GUESS : SW_STACK_COPY_LIMIT;
    ranges[0] = (struct sw_memory_range){bottom, intake->stack_bytes, size, 0};
    if (whole || !thread->stack_top)
        return 1;
    ranges[1] =
        (struct sw_memory_range){thread->stack_top - SW_OUTER_COPY_SIZE,
                                 intake->stack_bytes + SW_STACK_COPY_LIMIT, SW_OUTER_COPY_SIZE, 0};
    return 2;
}

static void keep_stack(struct sw_raw_sample *sample, const struct sw_memory_range ranges[2])
{
    for (size_t i = 0; i < 2; i++)
        sample->stack[i] =
            (struct sw_stack_copy){ranges[i].address, ranges[i].buffer, ranges[i].copied};
}

static bool copy_frames(struct sw_intake *intake, struct sw_thread *thread,
                        struct sw_reader *reader, bool moving)
{
    struct sw_vm *vm = thread->process->vm;
    struct sw_raw_sample *sample = &intake->sample;
    sample->registers.known = 0;
    sample->pc = sample->sp = 0;
    sample->c_frames_withheld = false;
    sample->vm.asks_for_collector = moving || !intake->native;
    intake->copied =
        vm ? vm->kind->copy(vm, reader, &thread->vm, moving, &sample->vm) : SW_VM_FOREIGN;
    if (intake->copied == SW_VM_FOREIGN) {
        sample->vm.count = sample->vm.cut_at = sample->vm.collector_at = 0;
        sample->vm.holds_lock = false;
    }
    return intake->copied != SW_VM_TORN;
}

static bool copy(struct sw_intake *intake, struct sw_thread *thread, bool with_stack, bool moving)
{
    struct sw_memory_range ranges[2] = {0};
    sw_thread_refresh(thread);
    size_t count = with_stack && thread->stack_bottom
                       ? plan_stack(intake, thread, thread->stack_bottom, ranges)
                       : 0;
    sw_snapshot_take(&intake->snapshot, &thread->process->space.memory, &thread->plan, ranges,
                     count);
    keep_stack(&intake->sample, ranges);
    return copy_frames(intake, thread, &intake->snapshot.reader, moving);
}

bool sw_intake_copy_from(struct sw_intake *intake, struct sw_thread *thread,
                         struct sw_reader *reader)
{
    sw_thread_refresh(thread);
    return copy_frames(intake, thread, reader, false);
}

bool sw_intake_copy(struct sw_intake *intake, struct sw_thread *thread, bool moving)
{
    return copy(intake, thread, false, moving);
}

bool sw_intake_copy_still(struct sw_intake *intake, struct sw_thread *thread)
{
    return copy(intake, thread, intake->native, false);
}

void sw_intake_use_registers(struct sw_intake *intake, struct sw_thread *thread,
                             const struct sw_registers *registers)
{
    enum {
        MARGIN = 1024, /* below the deepest recent sp */
        RECOVERY = 32, /* so many samples bring the guess most of the way back up */
    };
    struct sw_raw_sample *sample = &intake->sample;
    sw_sample_place_thread(sample, registers);
    if (!intake->native)
        return;
    sample->registers = *registers;
    uint64_t bottom = registers->value[SW_REGISTER_SP] - SW_RED_ZONE_SIZE;
    uint64_t spare = bottom - sample->stack[0].address;
    if (spare < sample->stack[0].size) {
        thread->stack_bottom += spare > MARGIN ? (spare - MARGIN) / RECOVERY : 0;
        return;
    }
    struct sw_memory_range ranges[2] = {0};
    sw_memory_read_ranges(&thread->process->space.memory, ranges,
                          plan_stack(intake, thread, bottom, ranges));
    keep_stack(sample, ranges);
    thread->stack_bottom = bottom - MARGIN;
}

void sw_intake_use_probe(struct sw_intake *intake, struct sw_thread *thread,
                         const struct sw_probe *probe, bool rest)
{
    uint64_t sp = probe->registers.value[SW_REGISTER_SP];
    struct sw_memory_range ranges[2] = {{sp, intake->stack_bytes, 0, 0}};
    if (rest)
        sw_memory_read_ranges(&thread->process->space.memory, ranges,
                              plan_stack(intake, thread, sp, ranges));
    memcpy(intake->stack_bytes, probe->stack, probe->stack_size);
    ranges[0].copied = SW_MAX(ranges[0].copied, probe->stack_size);
    keep_stack(&intake->sample, ranges);
    intake->sample.registers = probe->registers;
    sw_sample_place_thread(&intake->sample, &probe->registers);
}

/* Returns whether the unwinder wanted more of the stack than was copied, and could have had it. */
static bool wants_longer_copy(const struct sw_intake *intake, const struct sw_thread *thread)
{
    const struct sw_unwinding *native = &intake->weaver.unwinding;
    /* From outside, a program without a VM is sampled through a probe, whose copy cannot grow. */
    bool can_grow =
        thread->process->vm || intake->session->options.board || thread->vm.is_in_handler;
    return native->copy_too_short && !native->complete && !intake->sample.stack[1].size && can_grow;
}

/* Returns whether the sample in hand will do. If not, the next copy may reach further. */
static bool learn_stack_top(struct sw_intake *intake, struct sw_thread *thread)
{
    enum {
        OUTERMOST_FRAME_SIZE = 64
    };
    const struct sw_unwinding *native = &intake->weaver.unwinding;
    if (native->complete) {
        const struct sw_native_frame *last = &native->frames[native->count - 1];
        thread->stack_top = last->registers.value[SW_REGISTER_SP] + OUTERMOST_FRAME_SIZE;
    }
    if (!wants_longer_copy(intake, thread))
        return true;
    struct sw_space *space = &thread->process->space;
    uint64_t sp = intake->sample.registers.value[SW_REGISTER_SP];
    bool is_unknown = !sw_maps_find(&space->maps, sp);
    if (is_unknown)
        sw_space_reload(space);
    const struct sw_mapping *stack = sw_maps_find(&space->maps, sp);
    const struct sw_stack_copy *inner = &intake->sample.stack[0];
    if (stack && stack->end > inner->address + inner->size && stack->end != thread->stack_top) {
        thread->stack_top = stack->end;
        return false;
    }
    /* The unwound frames point to regions, which went with the old maps. */
    return !is_unknown || sw_weaver_run(&intake->weaver, thread->process, &intake->sample);
}

static enum sw_state state_of(const struct sw_intake *intake, struct sw_vm *vm,
                              const struct sw_system_call *asleep_in)
{
    bool holds_lock = intake->sample.vm.holds_lock;
    if (!asleep_in)
        return holds_lock ? SW_STATE_GIL : SW_STATE_NO_GIL;
    if (holds_lock)
        return SW_STATE_BLOCKED_WITH_GIL;
    uint64_t futex = sw_system_call_futex(asleep_in);
    return vm && futex && vm->kind->is_lock(vm, futex) ? SW_STATE_GIL_WAIT : SW_STATE_BLOCKED;
}

uint64_t sw_intake_site(const struct sw_intake *intake, const struct sw_thread *thread)
{
    const struct sw_vm_stack *stack = &intake->sample.vm;
    if (!stack->count) /* such a thread is a site of its own */
        return (uint64_t)thread->task.tid;
    return sw_hash_word(sw_hash_word(stack->frames[0].code) + (uint64_t)stack->frames[0].offset) |
           1;
}

bool sw_intake_weave(struct sw_intake *intake, struct sw_thread *thread)
{
    if (!sw_weaver_run(&intake->weaver, thread->process, &intake->sample) ||
        !learn_stack_top(intake, thread))
        return false;
    intake->session->batch.counters.gaps += intake->weaver.unwinding.has_gap;
    return true;
}

void sw_intake_deliver_past(struct sw_intake *intake, struct sw_thread *thread, uint64_t end_ns,
                            uint64_t duration_ns, uint32_t count)
{
    struct sw_session *session = intake->session;
    enum sw_state state = state_of(intake, thread->process->vm, NULL);
    state = intake->weaver.awaits_lock ? SW_STATE_GIL_WAIT : state;
    end_ns = SW_MIN(end_ns - session->start_ns, session->to.ns);
    struct sw_span span = {end_ns - SW_MIN(duration_ns, end_ns), duration_ns, count,
                           .state = state};
    if (session->memory)
        sw_memory_watch_note(session->memory, thread, &intake->weaver.places);
    if (count && (intake->native || intake->copied == SW_VM_COPIED) &&
        sw_mode_counts(session->options.mode, state))
        sw_thread_add_span(thread, span, &intake->weaver.places);
}

bool sw_intake_deliver(struct sw_intake *intake, struct sw_thread *thread,
                       const struct sw_system_call *asleep_in)
{
    struct sw_process *process = thread->process;
    enum sw_state state = state_of(intake, process->vm, asleep_in);
    if (state != SW_STATE_NO_GIL || thread->doubtful_site != sw_intake_site(intake, thread))
        thread->doubtful_site = 0;
    bool has_frames = intake->native || intake->copied == SW_VM_COPIED || intake->observe;
    struct sw_memory_watch *memory = asleep_in ? NULL : intake->session->memory;
    if (!has_frames || !sw_mode_counts(intake->session->options.mode, state)) {
        if (memory)
            sw_memory_watch_note(memory, thread, NULL);
        sw_thread_hide(thread);
        return sw_process_confirm(process);
    }
    if (!sw_intake_weave(intake, thread))
        return false;
    state = intake->weaver.awaits_lock ? SW_STATE_GIL_WAIT : state;
    sw_thread_show(thread, state, &intake->weaver.places);
    if (memory)
        sw_memory_watch_note(memory, thread, &intake->weaver.places);
    if (intake->observe)
        intake->observe(intake, thread, state, asleep_in);
    return true;
}

bool sw_intake_retry(struct sw_intake *intake, struct sw_thread *thread, int tries_left)
{
    struct sw_counters *counters = &intake->session->batch.counters;
    bool has_program = sw_process_confirm(thread->process);
    if (has_program && tries_left > 0) {
        counters->retried++;
        return true;
    }
    counters->torn += has_program;
    sw_thread_hide(thread);
    return false;
}
