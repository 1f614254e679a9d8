#include "vm/cpython/collector.h"

#include "base/vector.h"
#include "vm/cpython/heap.h"
#include "vm/references.h"

enum {
    /* In every build seen, the collector has 1,900 bytes or more and its wrappers under 400. */
    COLLECTOR_MINIMUM = 768,
    WRAPPER_LIMIT = 5,
    CALLEE_LIMIT = 128,
};

typedef SW_VECTOR(struct sw_address_range) functions;

static uint64_t size_of(struct sw_address_range range)
{
    return range.end - range.start;
}

static bool is_among(const functions *list, uint64_t start)
{
    SW_VECTOR_EACH (function, list)
        if (function->start == start)
            return true;
    return false;
}

static void add_callees(struct sw_binary *binary, struct sw_address_range code, functions *list)
{
    for (uint64_t target; list->count < CALLEE_LIMIT &&
                          sw_reference_next(binary, &code, SW_REFERENCE_CALL, &target);) {
        struct sw_address_range callee = sw_binary_function(binary, target);
        if (callee.end && callee.start == target && !is_among(list, target))
            SW_VECTOR_PUSH(list, callee);
    }
}

/* What an exported function leads to through small wrappers, the nearest first. */
static functions behind_wrappers(struct sw_binary *binary, const char *name)
{
    functions found = {0};
    struct sw_address_range entry;
    if (sw_binary_export(binary, name, &entry))
        SW_VECTOR_PUSH(&found, entry);
    for (size_t i = 0, depth = 0; depth < WRAPPER_LIMIT; depth++)
        for (size_t end = found.count; i < end; i++)
            if (!i || size_of(found.items[i]) < COLLECTOR_MINIMUM)
                add_callees(binary, found.items[i], &found);
    return found;
}

/* A compiler may make a copy of a function for some of its callers, which calls much the same. */
static bool is_copy(struct sw_binary *binary, struct sw_address_range function,
                    const functions *callees_of_original)
{
    functions callees = {0};
    add_callees(binary, function, &callees);
    size_t shared = 0;
    SW_VECTOR_EACH (callee, callees_of_original)
        shared += is_among(&callees, callee->start);
    SW_VECTOR_FREE(&callees);
    return 2 * shared > callees_of_original->count;
}

static bool jumps_into(const struct sw_binary *binary, struct sw_address_range code,
                       struct sw_address_range function)
{
    for (uint64_t target; sw_reference_next(binary, &code, SW_REFERENCE_JUMP, &target);)
        if (target != function.start && sw_range_holds(function, target))
            return true;
    return false;
}

/* Unlike a function that it calls last, its cold part jumps back into its middle. */
static struct sw_address_range cold_part_of(struct sw_binary *binary,
                                            struct sw_address_range function)
{
    struct sw_address_range code = function;
    for (uint64_t target; sw_reference_next(binary, &code, SW_REFERENCE_JUMP, &target);) {
        if (sw_range_holds(function, target))
            continue;
        struct sw_address_range part = sw_binary_function(binary, target);
        if (jumps_into(binary, part, function))
            return part;
    }
    return (struct sw_address_range){0};
}

static void add_function(struct sw_cpython_collector *collector, struct sw_address_range function)
{
    if (collector->part_count + 2 > SW_COUNT(collector->parts))
        return;
    collector->parts[collector->part_count++] = function;
    collector->parts[collector->part_count++] = cold_part_of(collector->runtime->binary, function);
}

/* Collections that nobody asked for start in an allocation, or from 3.12 on between bytecodes. */
static void find_copies(struct sw_cpython_collector *collector, struct sw_address_range original)
{
    struct sw_binary *binary = collector->runtime->binary;
    static const char *const starts[] = {
        [SW_CHAIN_OBJECTS] = "_PyObject_GC_Malloc",
        [SW_CHAIN_CFRAMES] = "_PyObject_GC_New",
        [SW_CHAIN_ENTRY_FRAMES] = "PyErr_CheckSignals",
    };
    functions found = behind_wrappers(binary, starts[collector->runtime->layout.chain]);
    functions callees = {0};
    add_callees(binary, original, &callees);
    SW_VECTOR_EACH (function, &found)
        if (size_of(*function) >= COLLECTOR_MINIMUM && function->start != original.start &&
            is_copy(binary, *function, &callees))
            add_function(collector, *function);
    SW_VECTOR_FREE(&callees);
    SW_VECTOR_FREE(&found);
}

static void find_functions(struct sw_cpython_collector *collector)
{
    functions found = behind_wrappers(collector->runtime->binary, "PyGC_Collect");
    SW_VECTOR_EACH (function, &found) {
        if (size_of(*function) >= COLLECTOR_MINIMUM) {
            add_function(collector, *function);
            find_copies(collector, *function);
            break;
        }
    }
    SW_VECTOR_FREE(&found);
}

bool sw_cpython_is_collector(struct sw_cpython_collector *collector, uint64_t address)
{
    if (!collector->knows_parts)
        find_functions(collector);
    collector->knows_parts = true;
    for (size_t i = 0; i < collector->part_count; i++)
        if (sw_range_holds(collector->parts[i], address - collector->runtime->bias))
            return true;
    return false;
}

/* The first thing that PyGC_Collect writes. */
static uint64_t find_static_flag(const struct sw_cpython_runtime *runtime)
{
    struct sw_address_range code = {0};
    struct sw_address_range zeroed = {0};
    sw_binary_export(runtime->binary, "PyGC_Collect", &code);
    sw_binary_section(runtime->binary, ".bss", &zeroed);
    for (uint64_t target; sw_reference_next(runtime->binary, &code, SW_REFERENCE_STORE, &target);)
        if (sw_range_holds(zeroed, target))
            return target + runtime->bias;
    return 0;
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
    if (!collector->knows_flag)
        collector->static_flag = find_static_flag(runtime);
    collector->knows_flag = true;
    return collector->static_flag;
}

void sw_cpython_collector_words(struct sw_cpython_collector *collector, uint64_t interpreter,
                                uint64_t words[2])
{
    const struct sw_cpython_layout *layout = &collector->runtime->layout;
    uint64_t address = locate(collector, interpreter);
    words[0] = address ? address + layout->collector.is_running : 0;
    words[1] = layout->collector.frame ? address + layout->collector.frame : 0;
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
