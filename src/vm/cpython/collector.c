#include "vm/cpython/collector.h"

#include "vm/cpython/machine_code.h"
#include "vm/cpython/strings.h"

enum {
    /* In every build seen, the collector has 1,900 bytes or more and its wrappers under 400. */
    COLLECTOR_MINIMUM = 768,
    WRAPPER_LIMIT = 2,
};

static uint64_t size_of(struct sw_address_range range)
{
    return range.end - range.start;
}

/* The nearest large function that `wrapper` leads to by direct calls. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static struct sw_address_range behind_wrappers(struct sw_binary *binary,
                                               struct sw_address_range wrapper, int depth)
{
    if (size_of(wrapper) >= COLLECTOR_MINIMUM)
        return wrapper;
    struct sw_address_range best = {0};
    for (uint64_t target;
         depth && sw_next_reference(binary, &wrapper, SW_REFERENCE_CALL, &target);) {
        struct sw_address_range callee = sw_binary_function(binary, target);
        if (callee.start != target)
            continue;
        callee = behind_wrappers(binary, callee, depth - 1);
        if (size_of(callee) > size_of(best))
            best = callee;
    }
    return best;
}

static bool jumps_into(const struct sw_binary *binary, struct sw_address_range code,
                       struct sw_address_range function)
{
    for (uint64_t target; sw_next_reference(binary, &code, SW_REFERENCE_JUMP, &target);)
        if (target != function.start && sw_range_holds(function, target))
            return true;
    return false;
}

/* Unlike a function that it calls last, its cold part jumps back into its middle. */
static struct sw_address_range cold_part_of(struct sw_binary *binary,
                                            struct sw_address_range function)
{
    struct sw_address_range code = function;
    for (uint64_t target; sw_next_reference(binary, &code, SW_REFERENCE_JUMP, &target);) {
        if (sw_range_holds(function, target))
            continue;
        struct sw_address_range part = sw_binary_function(binary, target);
        if (jumps_into(binary, part, function))
            return part;
    }
    return (struct sw_address_range){0};
}

static void search(struct sw_cpython_collector *collector)
{
    struct sw_binary *binary = collector->runtime->binary;
    struct sw_address_range entry;
    collector->has_searched = true;
    if (!sw_binary_export(binary, "PyGC_Collect", &entry))
        return;
    for (int depth = 0; depth <= WRAPPER_LIMIT && !collector->function.end; depth++)
        collector->function = behind_wrappers(binary, entry, depth);
    collector->cold_part = cold_part_of(binary, collector->function);

    struct sw_address_range zeroed = {0};
    sw_binary_section(binary, ".bss", &zeroed);
    for (uint64_t target;
         !collector->static_flag && sw_next_reference(binary, &entry, SW_REFERENCE_STORE, &target);)
        collector->static_flag = sw_range_holds(zeroed, target) ? target : 0;
}

bool sw_cpython_is_collector(struct sw_cpython_collector *collector, uint64_t address)
{
    if (!collector->has_searched)
        search(collector);
    address -= collector->runtime->bias;
    return sw_range_holds(collector->function, address) ||
           sw_range_holds(collector->cold_part, address);
}

/* Where the collector's state is, or zero. */
static uint64_t locate(struct sw_cpython_collector *collector, uint64_t interpreter)
{
    const struct sw_cpython_runtime *runtime = collector->runtime;
    const struct sw_cpython_layout *layout = &runtime->layout;
    if (layout->interpreter.collector)
        return interpreter + layout->interpreter.collector;
    if (layout->runtime.collector)
        return runtime->interpreters - layout->runtime.interpreters + layout->runtime.collector;
    if (!collector->has_searched)
        search(collector);
    return collector->static_flag ? collector->static_flag + runtime->bias : 0;
}

size_t sw_cpython_collector_at(struct sw_cpython_collector *collector, struct sw_reader *live,
                               const struct sw_cpython_state *state,
                               const struct sw_vm_stack *stack)
{
    const __typeof__(collector->runtime->layout.collector) *at =
        &collector->runtime->layout.collector;
    if (!at->frame && !stack->holds_lock)
        return 0;
    uint64_t address = locate(collector, state->interpreter);
    int32_t is_running;
    if (!address || !sw_read(live, address + at->is_running, &is_running, sizeof is_running) ||
        !is_running)
        return 0;
    if (!at->frame)
        return 1;
    uint64_t frame = sw_read_word(live, address + at->frame);
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].address == frame)
            return i + 1;
    return 0;
}
